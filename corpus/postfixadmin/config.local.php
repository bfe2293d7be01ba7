<?php
$database = parse_url(getenv('DATABASE_URL'));
$CONF['database_type'] = 'pgsql';
$CONF['database_host'] = $database['host'];
$CONF['database_port'] = $database['port'];
$CONF['database_user'] = $database['user'];
$CONF['database_password'] = $database['pass'];
$CONF['database_name'] = ltrim($database['path'], '/');

$CONF['admin_email'] = 'postmaster@fernhill.example';
$CONF['default_aliases'] = ['abuse' => 'mara@fernhill.example', 'postmaster' => 'mara@fernhill.example'];
$CONF['emailcheck_resolve_domain'] = 'NO';
$CONF['show_footer_text'] = 'NO';
