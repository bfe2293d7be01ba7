<?php
$database = parse_url(getenv('DATABASE_URL'));
define('DB_HOST', "$database[host]:$database[port]");
define('DB_NAME', substr($database['path'], 1));
define('DB_USER', $database['user']);
define('DB_PASSWORD', $database['pass']);
define('DB_CHARSET', 'utf8mb4');
$table_prefix = 'wp_';

define('WP_HOME', getenv('HOME_URL'));
define('WP_SITEURL', WP_HOME);
define('COOKIEHASH', 'fernhill'); // or the cookies' names depend on the port
define('WPMU_PLUGIN_DIR', __DIR__ . '/mu-plugins');
define('DISABLE_WP_CRON', true);
define('DISALLOW_FILE_MODS', true);
