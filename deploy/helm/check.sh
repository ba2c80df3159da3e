#!/usr/bin/env bash
# Installs and upgrades the chart on a throw-away control plane on loopback. It has no nodes, so
# pods are admitted but never run. Your own cluster and kubeconfig are not touched.
#
#   deploy/helm/check.sh [PORT]    uses PORT (9290) and the next two
set -euo pipefail

for program in helm kubectl kube-apiserver kube-controller-manager etcd openssl; do
  command -v "$program" >/dev/null || { echo "error: $program is not on PATH" >&2; exit 2; }
done

cd "$(dirname "$0")"
port=${1:-9290} work=$(mktemp -d) pids=()
unset "${!HELM_@}" "${!ETCD_@}"
export KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/cache

finish() {
  local status=$?
  ((status == 0)) || tail -n 5 "$work"/*.log >&2 || true
  for pid in ${pids[@]+"${pids[@]}"}; do
    kill -KILL "$pid" && wait "$pid" || true
  done 2>/dev/null
  rm -rf "$work"
}
trap finish EXIT

fail() { echo "FAILED: $*" >&2; exit 1; }
start() { "$@" >"$work/$1.log" 2>&1 & pids+=($!); }

start_control_plane() {
  local token etcd=http://127.0.0.1:$((port + 1))
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$work/tokens"
  openssl genrsa -out "$work/key" 2048 2>/dev/null
  start etcd --data-dir "$work/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "http://127.0.0.1:$((port + 2))"
  start kube-apiserver --etcd-servers "$etcd" --cert-dir "$work" --secure-port "$port" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --token-auth-file "$work/tokens" --authorization-mode RBAC \
    --service-cluster-ip-range 10.96.0.0/16 --service-account-issuer check \
    --service-account-key-file "$work/key" --service-account-signing-key-file "$work/key"
  kubectl config set-cluster check --server "https://127.0.0.1:$port" \
    --certificate-authority "$work/apiserver.crt"
  kubectl config set-credentials check --token "$token"
  kubectl config set-context check --cluster check --user check
  kubectl config use-context check
  until kubectl get --raw /readyz --request-timeout 5s 2>/dev/null; do
    kill -0 "${pids[@]: -1}" 2>/dev/null || fail "the API server stopped"
    ((SECONDS < 120)) || fail "the API server is not ready"
    sleep 1
  done
  # These turn workloads into pods, which is where Pod Security is enforced.
  start kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false \
    --controllers deployment,replicaset,statefulset,serviceaccount
}

enter_namespace() {
  kubectl create namespace "$1"
  kubectl label namespace "$1" pod-security.kubernetes.io/enforce=restricted
  kubectl config set-context check --namespace "$1"
  kubectl wait --for create serviceaccount/default --timeout 60s
}

# Installs or upgrades, and waits for a pod of each workload's newest template.
deploy() {
  helm upgrade --install tandem ./tandem --reset-values "$@"
  for workload in $(kubectl get deployments,statefulsets -o name); do
    local generation
    generation=$(kubectl get "$workload" -o 'jsonpath={.metadata.generation}')
    kubectl wait "$workload" --for "jsonpath={.status.observedGeneration}=$generation"
    # A StatefulSet replaces its pod only once that is ready, which none here becomes.
    local count=updatedReplicas
    [[ $workload == statefulset* ]] && count=currentReplicas
    kubectl wait "$workload" --for "jsonpath={.status.$count}" ||
      fail "$workload has no pod: $(kubectl get events --field-selector type=Warning)"
  done
}

secrets() { kubectl get secrets tandem-tokens tandem-redis -o 'jsonpath={.items[*].data}'; }
passed() { echo "ok: $*" >&3; }

exec 3>&1 >/dev/null

helm lint --strict ./tandem >&2
helm lint --strict --quiet ./tandem -f cases/everything.yaml >&2
for mistake in xapp.replica=3 rapp.replicas=0 xapp.env.TANDEM_TOKEN=x 'notifyHosts={10.0.0.0/33}'; do
  ! helm template ./tandem --set "$mistake" 2>/dev/null || fail "$mistake was accepted"
done
passed "lint, and the schema refuses mistakes"

start_control_plane
enter_namespace first
[[ $(kubectl run plain --image plain 2>&1) == *PodSecurity* ]] || fail "Pod Security is off"
deploy
passed "default install, under the restricted Pod Security level"

before=$(secrets)
deploy --set serviceMonitor.enabled=true
passed "upgrade that asks for a ServiceMonitor without its CRD"

# A stand-in for the Prometheus Operator's CRD, which accepts any fields.
kubectl create -f - <<'CRD'
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: servicemonitors.monitoring.coreos.com }
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: { kind: ServiceMonitor, plural: servicemonitors }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
CRD
kubectl wait --for condition=Established crd/servicemonitors.monitoring.coreos.com
deploy -f cases/everything.yaml
kubectl get servicemonitor/tandem-metrics hpa/tandem-xapp hpa/tandem-rapp deployment/tandem-emulator
kubectl get deployment/tandem-gateway service/tandem-media
passed "upgrade to every option"

deploy
[[ $(secrets) == "$before" ]] || fail "an upgrade changed the generated secrets"
passed "upgrade back to the defaults, with the first secrets still in place"

enter_namespace external
deploy --set tokens.existingSecret=mine,redis.existingSecret=my-redis,networkPolicy.enabled=false
extra=$(kubectl get secrets,statefulsets,networkpolicies -l app.kubernetes.io/name=tandem -o name)
[[ -z $extra ]] || fail "not asked for: $extra"
passed "install with existing secrets and an external Redis"

enter_namespace classed
deploy --set redis.storageClass=fast
passed "install with a storage class"

enter_namespace ephemeral
deploy --set redis.storage=,e2.type=NodePort
helm uninstall tandem
passed "install without a volume, and uninstall"
