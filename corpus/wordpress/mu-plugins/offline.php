<?php
// Contact no other host, keep uploads in the state, and stay signed in.
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This site is offline.'));
add_filter('pre_wp_mail', '__return_true');
add_filter('get_avatar_url', fn() => includes_url('images/blank.gif'));
remove_action('wp_head', 'print_emoji_detection_script', 7);
add_action('admin_init', fn() => remove_action('admin_print_scripts', 'print_emoji_detection_script'));
add_filter('pre_option_upload_path', fn() => getenv('STATE') . '/uploads');
add_filter('pre_option_upload_url_path', fn() => WP_HOME . '/uploads');
add_filter('auth_cookie_expiration', fn() => 10 * YEAR_IN_SECONDS);
add_filter('admin_email_check_interval', '__return_zero');
