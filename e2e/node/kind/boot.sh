# Process 1 of the machine that runs kind. It starts Docker, and then run.sh.
set -eu
export PATH=/srv/bin:/usr/sbin:/usr/bin HOME=/root

mount --make-rshared /
mount -t cgroup2 cgroup2 /sys/fs/cgroup
modprobe --all overlay br_netfilter 9p 9pnet_virtio
mkdir -p /shared
mount -t 9p -o trans=virtio,msize=512000 shared /shared
echo "127.0.0.1 localhost" >/etc/hosts
: >/etc/resolv.conf
ip link set lo up
# The nodes share one kernel, and together they need more than its default.
sysctl -q fs.inotify.max_user_instances=1024

cd /srv/checkout
setsid sh -c 'while :; do setsid --ctty --wait bash <>/dev/ttyS1 >&0 2>&0; done' &
containerd >/shared/containerd.log 2>&1 &
dockerd --containerd=/run/containerd/containerd.sock >/shared/docker.log 2>&1 &

bash e2e/node/kind/run.sh 2>&1 | tee /shared/run.log
while test -e /shared/stay; do sleep 5; done
# The kernel panics when process 1 ends, which would bury the result under its report.
echo o >/proc/sysrq-trigger
sleep 60
