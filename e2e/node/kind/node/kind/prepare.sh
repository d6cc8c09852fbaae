# This runs once before the kubelet. By then every node exists, and kubeadm has written its files.
set -eu
test ! -e /run/prepared || exit 0

# A published node image has these in containerd's store. Filling that would take an engine on the host.
images=/kind/images/pause.tar
test ! -e /etc/kubernetes/manifests/etcd.yaml || images="/kind/images/*.tar"
for image in $images; do ctr --namespace=k8s.io images import "$image"; done

address_of() { getent ahostsv4 "$1" | sed 's/ .*//; q'; }
address=$(address_of "$(uname -n)")
server=$(address_of "$(sed -n 's/^controlPlaneEndpoint: \(.*\):.*/\1/p' /kind/kubeadm.conf)")

# In place of kube-proxy, one rule leads from the Service `kubernetes` to the API server.
iptables -t nat -A PREROUTING -d 10.96.0.1 -p tcp -j DNAT --to-destination "$server:6443"

# In place of kindnet, the node at x.x.x.N has the pods of 10.244.N.0/24.
for n in 2 3 4; do
  test "$n" = "${address##*.}" || ip route replace "10.244.$n.0/24" via "${address%.*}.$n"
done
mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.${address##*.}.0/24"}
}]}
END

touch /run/prepared
