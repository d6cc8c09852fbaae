# What a user types, with the images and the settings that stand in for a registry and a real processor.
set -eu
export BASE_IMAGE=localhost/base KIND_NODE_IMAGE=localhost/node KIND_CONFIG=e2e/node/kind/cluster.yaml

step() {
  local start=$SECONDS
  echo "=== $*"
  "$@"
  echo "=== $* took $((SECONDS - start)) s"
}

keep_logs() {
  for node in $(kind get nodes --name debug-scheduler); do
    docker exec "$node" tar --create --directory=/var log >"/shared/$node.tar" || true
  done
}
trap keep_logs EXIT

timeout 300 sh -c 'until docker info >/dev/null 2>&1; do sleep 2; done'
step docker load --quiet --input /srv/base.tar
step docker load --quiet --input /srv/node.tar
step make image
step make kind-up
step make e2e-kind
step make kind-up
kubectl --kubeconfig build/kind-debug-scheduler.kubeconfig get pods --all-namespaces --output wide
keep_logs
step make kind-down
test -z "$(docker ps --all --quiet)"
test ! -e ~/.kube/config
touch /shared/passed
