<?php
$conf['savedir'] = getenv('STATE') . '/data';
$conf['securecookie'] = 0; // or the cookie's name depends on the port
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
$conf['jquerycdn'] = 0;
