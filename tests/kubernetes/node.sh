#!/bin/bash
# A one-node cluster in the working folder, until standard input closes. It imports ./images/*.tar, and its DNS
# serves the hosts files in ./hosts. cluster.py starts it, in namespaces that end all its processes and mounts with it.
# usage: node.sh ADDRESS CNI_PLUGINS_FOLDER
set -euo pipefail
address=$1 plugins=$2
[ $$ = 1 ] || { echo "This rewires its host, so it runs only as the first process of new namespaces." >&2; exit 1; }
export KUBECONFIG=$PWD/kubeconfig

hostname node
ip link add cni0 type bridge
ip address add "$address/24" dev cni0
ip link set cni0 up
ip route add 10.96.0.0/24 dev cni0

for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs "$folder"; done
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
# `kubectl exec` fails unless every hierarchy that this process is in is mounted, named ones too.
while IFS=: read -r _ controllers _; do
    [ -n "$controllers" ] || continue
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}"
done </proc/self/cgroup
mount --bind /dev/null /dev/kmsg
# The kubelet insists on these values, which are the whole host's, so it is shown copies.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1; do
    copy=/run/$(basename "${setting%=*}")
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
done
mount --make-rshared /

mkdir cni hosts
: >resolv.conf
cat >cni/bridge.conflist <<END
{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "${address%.*}.0/24", "gateway": "$address"}]]}}]}
END
cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs",
  "io.containerd.snapshotter.v1.btrfs", "io.containerd.snapshotter.v1.zfs", "io.containerd.snapshotter.v1.devmapper"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:test"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "$plugins", conf_dir = "$PWD/cni" }
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $address
healthzPort: 0
authentication: {anonymous: {enabled: false}, webhook: {enabled: false}, x509: {clientCAFile: $PWD/ca.crt}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
protectKernelDefaults: true
makeIPTablesUtilChains: false
hairpinMode: none
clusterDNS: [$address]
clusterDomain: cluster.local
resolvConf: $PWD/resolv.conf
volumePluginDir: $PWD/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
END

# Control groups are the one thing that would outlive the namespaces, and only empty ones can be removed.
clear_away() {
    set +e
    # The kubelet goes first, or it would start the containers again.
    kill -KILL "${kubelet:-}"
    for task in $(ctr --namespace k8s.io tasks list --quiet); do ctr --namespace k8s.io tasks rm --force "$task"; done
    for _ in {1..50}; do
        find /sys/fs/cgroup/*/k8s.io -depth -type d -delete 2>/dev/null
        compgen -G '/sys/fs/cgroup/*/k8s.io' >/dev/null || break
        sleep 0.1
    done
}
trap clear_away EXIT
trap exit INT TERM

containerd --config containerd.toml >containerd.log 2>&1 &
dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --hostsdir="$PWD/hosts" --local=/#/ \
    --listen-address="$address" --bind-interfaces >dns.log 2>&1 &
for image in images/*.tar; do ctr --connect-timeout 60s --namespace k8s.io images import "$image"; done &
importing=$!
"$(dirname "$0")/control-plane.sh" "$address"
wait "$importing"

kubelet --config kubelet.yaml --kubeconfig kubeconfig --root-dir "$PWD/kubelet" --cert-dir "$PWD/kubelet-pki" \
    --node-ip "$address" >kubelet.log 2>&1 &
kubelet=$!
kubectl wait node/node --for create --timeout 60s
# The zeros keep it from changing the host's settings.
kube-proxy --kubeconfig kubeconfig --proxy-mode nftables --oom-score-adj 0 --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0 >proxy.log 2>&1 &
kubectl wait node/node --for condition=Ready --timeout 60s

echo "The node is ready"
read -r _ || true
