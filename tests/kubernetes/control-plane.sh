#!/bin/bash
# Starts etcd, the API server and the controllers, and writes ./kubeconfig. For node.sh, whose end is theirs too.
# usage: control-plane.sh ADDRESS
set -euo pipefail
address=$1
server=https://$address:6443

new_key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes)
certify() {
    openssl req "${new_key[@]}" -keyout "$1.key" -subj "/CN=$1" |
        openssl x509 -req -CA ca.crt -CAkey ca.key -days 2 -out "$1.crt" -extfile <(printf '%s\n' "${@:2}")
}
{
    openssl genrsa -out accounts.key 2048
    openssl req -x509 "${new_key[@]}" -keyout ca.key -out ca.crt -subj /CN=test-ca -days 2
    certify api extendedKeyUsage=serverAuth "subjectAltName=IP:$address,IP:10.96.0.1"
    certify kubelet-client extendedKeyUsage=clientAuth
} 2>openssl.log

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
install -m 600 /dev/stdin kubeconfig <<END
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "$server", certificate-authority: "$PWD/ca.crt"}}]
users: [{name: test, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
END

etcd --data-dir etcd --unsafe-no-fsync >etcd.log 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address "$address" --advertise-address "$address" \
    --tls-cert-file api.crt --tls-private-key-file api.key --service-cluster-ip-range 10.96.0.0/24 \
    --token-auth-file tokens.csv --anonymous-auth=false --authorization-mode RBAC \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement --disable-admission-plugins TaintNodesByCondition \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer "$server" --kubelet-preferred-address-types InternalIP \
    --kubelet-client-certificate kubelet-client.crt --kubelet-client-key kubelet-client.key >apiserver.log 2>&1 &

until kubectl get --raw /readyz --request-timeout 5s >/dev/null 2>&1; do
    ((SECONDS < 120)) || { tail apiserver.log; exit 1; }
    sleep 0.5
done

controllers=job,deployment,replicaset,endpointslice,disruption,garbagecollector,ttl-after-finished,podgc,resourcequota
controllers+=,namespace,serviceaccount,root-ca-cert-publisher,persistentvolume-binder
shared=(--kubeconfig kubeconfig --secure-port 0 --leader-elect=false)
kube-controller-manager "${shared[@]}" --root-ca-file ca.crt --controllers "$controllers" >controllers.log 2>&1 &
kube-scheduler "${shared[@]}" >scheduler.log 2>&1 &
