<?php
$state = getenv('WIKI_STATE');

$wgSitename = 'Fernhill Wiki';
$wgServer = getenv('WIKI_SERVER');
$wgScriptPath = '';
$wgLogos = ['1x' => '/resources/assets/change-your-logo.svg'];
$wgSecretKey = str_repeat('made-up', 10);
$wgEnableEmail = false;
$wgPingback = false;

$wgDBtype = 'sqlite';
$wgDBname = 'wiki';
$wgSQLiteDataDir = $state;
$wgCacheDirectory = "$state/cache";
$wgUploadDirectory = "$state/images";
$wgDBerrorLog = "$state/errors.log";
$wgDebugLogGroups = ['exception' => $wgDBerrorLog, 'fatal' => $wgDBerrorLog];

// As the installer does, give sessions and jobs databases of their own, so that writers do not block each other.
$sqlite = ['type' => 'sqlite', 'tablePrefix' => '', 'dbDirectory' => $state, 'trxMode' => 'IMMEDIATE', 'flags' => 0];
$wgObjectCaches[CACHE_DB] = ['class' => SqlBagOStuff::class, 'server' => $sqlite + ['dbname' => 'wikicache']];
$wgJobTypeConf['default'] = ['class' => 'JobQueueDB', 'server' => $sqlite + ['dbname' => 'wiki_jobqueue']];
$wgResourceLoaderUseObjectCacheForDeps = true;
$wgSessionCacheType = CACHE_DB;
$wgObjectCacheSessionExpiry = 10 * 365 * 86400;

$wgDefaultSkin = 'vector';
wfLoadSkin('Vector');
wfLoadExtensions(['Cite', 'ParserFunctions', 'WikiEditor']);
