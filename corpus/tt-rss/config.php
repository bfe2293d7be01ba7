<?php
$database = parse_url(getenv('DATABASE_URL'));
define('DB_TYPE', 'pgsql');
define('DB_HOST', $database['host']);
define('DB_PORT', $database['port']);
define('DB_NAME', substr($database['path'], 1));
define('DB_USER', $database['user']);
define('DB_PASS', $database['pass']);
define('SELF_URL_PATH', getenv('SELF_URL'));
define('LOCK_DIRECTORY', getenv('STATE') . '/lock');
define('CACHE_DIR', getenv('STATE') . '/cache');
define('ICONS_DIR', getenv('STATE') . '/feed-icons');
define('SESSION_COOKIE_LIFETIME', 315360000);
define('CHECK_FOR_UPDATES', false);
define('LOG_DESTINATION', '');
define('_SESSION_SKIP_UA_CHECKS', true);
define('_SKIP_SELF_URL_PATH_CHECKS', true);

// php.ini takes the real one away, so that no feed is ever fetched.
function curl_exec($handle) {
    return false;
}

require __DIR__ . '/app/etc/tt-rss/defaults.php';
