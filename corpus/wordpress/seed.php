<?php
// Installs WordPress, with the content that install.py writes to standard input.
define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = '127.0.0.1';
require __DIR__ . '/app/usr/share/wordpress/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

$seed = json_decode(file_get_contents('php://stdin'), true);
$owner = $seed['users'][0];
wp_install($seed['title'], $owner['user_login'], $owner['user_email'], false, '', $owner['user_pass']);
switch_theme('twentytwentyone');
update_option('blogdescription', 'Tools, space and help for making and mending');
foreach (get_posts(['post_type' => ['post', 'page'], 'post_status' => 'any']) as $sample) {
    wp_delete_post($sample->ID, true);
}
wp_update_user(['ID' => 1, 'display_name' => $owner['display_name']]);
foreach (array_slice($seed['users'], 1) as $user) {
    wp_insert_user($user);
}
wp_set_current_user(1);
foreach ($seed['posts'] as $post) {
    $post['post_author'] = username_exists($post['author']);
    $post['post_category'] = [wp_create_category($post['category'])];
    $id = wp_insert_post($post);
    foreach ($post['comments'] as $comment) {
        wp_insert_comment(['comment_post_ID' => $id, 'comment_date' => $post['post_date']] + $comment);
    }
}
