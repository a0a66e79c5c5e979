#!/bin/bash
# Times `plan apply` of 10,000 steps that run `true`, beside `xargs -P` spawning as many, three times each.
# The journal goes under TMPDIR, whose disk decides what a sync costs.
# Usage: benches/apply.sh [PATH-TO-PLAN [PARALLEL]]
set -eu
plan=${1:-plan} parallel=${2:-64}
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
cat > "$site/spec.yaml" <<SPEC
machines: {node: {count: 500, resources: {slots: 19}}}
roles: {web: {replicas: 9500, needs: {slots: 1}}}
deploy: {max_parallel: $parallel, actions: {prepare: ["true"], start: ["true"]}}
SPEC
for round in 1 2 3; do
    TIMEFORMAT="xargs -P $parallel: %R s"
    time seq 10000 | xargs -P "$parallel" -n 1 true
    TIMEFORMAT="plan apply: %R s"
    time "$plan" apply "$site/spec.yaml" --yes --state "$site/state-$round" > "$site/output" 2>&1
done
tail -n 1 "$site/output"
