#!/bin/sh
# Record the general model's data in DATA, and train it. CORPUS is where corpus/install.py put the apps.
set -eu
corpus=${1:?Usage: build.sh CORPUS DATA} data=${2:?Usage: build.sh CORPUS DATA} here=$(dirname "$0")

# Exploring gives states with several known outcomes, and walking gives many transitions.
foreclick explore shop --store "$data/arena-shop" --budget 150
for app in dokuwiki gitea ihatemoney node-red optuna-dashboard otterwiki roundup tiddlywiki tt-rss wordpress; do
    foreclick explore "$corpus/$app/site.toml" --store "$data/$app" --budget 100
done
for walk in dokuwiki:900 gitea:600 ihatemoney:450 optuna-dashboard:100 otterwiki:400 roundup:900 tt-rss:150 wordpress:500; do
    python "$here/collect.py" "$corpus/${walk%:*}/site.toml" "$data/walk-${walk%:*}" "${walk#*:}"
done
for walk in cms:1300 dev:3000 forum:5200 map:200 shop:1200 shop-admin:2350 wiki:1500; do
    python "$here/collect.py" "${walk%:*}" "$data/walk-arena-${walk%:*}" "${walk#*:}"
done
python "$here/train.py" "$data"
