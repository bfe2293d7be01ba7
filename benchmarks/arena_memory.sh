#!/bin/sh
# Explore the arena's seven sites, one at a time, and train `memory` on all that was found. No task is read.
# Usage: benchmarks/arena_memory.sh STORE MODEL [SCALE]
# SCALE multiplies the budgets. The same command goes on after a stop, and so does one with a larger SCALE.
set -e
for share in shop-admin:6 cms:5 dev:4 forum:4 shop:3 wiki:1 map:1; do
    foreclick explore "${share%:*}" --store "$1" --budget $((${share#*:} * ${3:-100}))
done
foreclick train world "$1" --out "$2" --split all
