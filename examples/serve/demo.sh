#!/bin/sh
# Deploys real HTTP servers, and drains a machine while a client polls every replica. Fails if any request does.
# Usage: examples/serve/demo.sh [PATH-TO-PLAN]
set -eu
here=$(cd "$(dirname -- "$0")" && pwd)
plan=${1:-plan}
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT # The servers and the client end when their files go.
trap 'exit 130' INT TERM

rustc --edition 2024 -o "$site/service" "$here/main.rs"
cp "$here/site.yaml" "$site"
"$plan" apply "$site/site.yaml" --yes

(cd "$site" && exec ./service poll 3) &
client=$!
until [ -e "$site/run/polling" ]; do
    kill -0 "$client"
    sleep 0.05
done
"$plan" apply "$site/site.yaml" --yes --drain node-1
rm "$site/run/polling"
wait "$client"
"$plan" history "$site/site.yaml"
