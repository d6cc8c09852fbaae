# The entry point of a node. It gives systemd what it expects of a machine.
set -eu
mount --make-rshared /
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id

# A cgroup can hand its controllers down only while no process is in it.
cd /sys/fs/cgroup
mkdir init.scope
echo $$ >init.scope/cgroup.procs
for controller in $(cat cgroup.controllers); do echo "+$controller" >cgroup.subtree_control; done

cd /
exec /lib/systemd/systemd --unit=node.target
