<?php
// Some of the dashboard's pages show pictures from other hosts.
header("Content-Security-Policy: img-src 'self' data: blob:; media-src 'self' blob:");

// Uploads lie in the state, outside the folder that PHP serves.
$uploads = realpath(getenv('STATE')) . '/uploads/';
$file = realpath(getenv('STATE') . rawurldecode(strtok($_SERVER['REQUEST_URI'], '?')));
if (!$file || !str_starts_with($file, $uploads) || !is_file($file)) {
    return false;
}
header('Content-Type: ' . mime_content_type($file));
readfile($file);
