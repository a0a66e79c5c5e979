#!/bin/sh
# What to add, cordon and drain, in order. Usage: sh THIS_FILE [--steer]
#
# Only the scheduler decides where a pod goes. The plan shows that a placement exists; the scheduler may choose
# another, and may then leave a pod Pending. The script stops when a workload does not become ready.
#
# With --steer, workloads are also patched to prefer the nodes that the plan chose. That restarts all their pods, by
# their own rollout strategy and not in the plan's steps, and it is a preference that the scheduler weighs with
# others. Without it, no pod moves except off a drained node.
#
# KUBECTL (default: kubectl) may name a context. TIMEOUT (default: 10m) limits each wait. kubectl refuses to drain
# a pod with an emptyDir unless DRAIN_FLAGS=--delete-emptydir-data gives up its data.
set -eu

case "$*" in
  "") steering=false ;;
  --steer) steering=true ;;
  *) echo "usage: sh $0 [--steer]" >&2; exit 2 ;;
esac

k() { ${KUBECTL:-kubectl} "$@"; }

# added NAME DESCRIPTION: stops unless the new node has joined.
added() {
  [ -n "$(k get nodes --selector="plan/machine=$1" --output=name)" ] && return
  echo "First add a node ($2), then: kubectl label node ITS_NAME plan/machine=$1" >&2
  exit 1
}

# settle NAMESPACE WORKLOAD: waits until all its pods are ready.
settle() {
  k rollout status --namespace="$1" "$2" --timeout="${TIMEOUT:-10m}"
}

# scale NAMESPACE WORKLOAD FROM TO: stops if it has neither number of replicas, as the spec is then out of date.
scale() {
  [ "$(k get --namespace="$1" "$2" --output='jsonpath={.spec.replicas}')" = "$4" ] ||
    k scale --namespace="$1" "$2" --current-replicas="$3" --replicas="$4"
  settle "$1" "$2"
}

drain() {
  k drain "$1" --ignore-daemonsets --timeout="${TIMEOUT:-10m}" ${DRAIN_FLAGS:-}
}

# steer NAMESPACE WORKLOAD LABEL NODE...: puts LABEL on just these nodes, and has the workload prefer it.
steer() {
  "$steering" || return 0
  namespace=$1 workload=$2 label=$3
  shift 3
  k label nodes --selector="$label" "$label-" >/dev/null
  for node; do
    case $node in
      node/*) k label --overwrite "$node" "$label=true" ;;
      *) k label --overwrite nodes --selector="$node" "$label=true" ;;
    esac
  done
  list=preferredDuringSchedulingIgnoredDuringExecution
  term='{"weight":100,"preference":{"matchExpressions":[{"key":"'$label'","operator":"Exists"}]}}'
  present=$(k get --namespace="$namespace" "$workload" --output="jsonpath={.spec.template.spec.affinity.nodeAffinity.$list[*]}")
  case $present in
    *"\"$label\""*) k rollout restart --namespace="$namespace" "$workload" ;;
    "") k patch --namespace="$namespace" "$workload" --type=merge \
      --patch='{"spec":{"template":{"spec":{"affinity":{"nodeAffinity":{"'$list'":['"$term"']}}}}}}' ;;
    # A merge would replace the preferences that the workload has.
    *) k patch --namespace="$namespace" "$workload" --type=json \
      --patch='[{"op":"add","path":"/spec/template/spec/affinity/nodeAffinity/'$list'/-","value":'"$term"'}]' ;;
  esac
  settle "$namespace" "$workload"
}
