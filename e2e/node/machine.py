"""A control plane that pods can reach, and a node in qemu. Both need a network namespace of their own.

qemu shows the namespace's loopback to the guest at the address of the `kubernetes` Service. With the API
server on port 443, in-cluster credentials then work without kube-proxy.
"""

import shlex
import tarfile
from pathlib import Path

from debug_scheduler.sandbox.control_plane import ControlPlane
from debug_scheduler.sandbox.workspace import LOOPBACK, Process
from e2e.chart.tools import run
from e2e.node import disks

# boot.sh has these too.
NODE, _NODE_ADDRESS, _SERVICE_ADDRESS = "node", "10.96.0.15", "10.96.0.1"
KERNEL_ARGUMENTS = "root=/dev/vda rw init=/start console=ttyS0 quiet panic=-1 net.ifnames=0 mitigations=off"
# NumPy needs no more than this processor, and newer ones' vector instructions are slow to emulate.
EMULATOR = shlex.split("""
    qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2 -nodefaults -display none -serial stdio -no-reboot
    -device virtio-rng-pci
""")


def set_up_network() -> None:
    assert not run("ip", "link", "show", "up").strip(), "needs a new network namespace: use `make test-node`"
    run("ip", "link", "set", "lo", "up")
    # Where the API server looks for the kubelet, and qemu listens for it. Calls must come from loopback:
    # qemu passes any other source on, and the guest drops packets that come from its own address.
    run("ip", "route", "add", "local", _NODE_ADDRESS, "dev", "lo", "src", LOOPBACK)


class ReachableControlPlane(ControlPlane):
    """It listens where pods look for it, and gives them their ServiceAccount's token."""

    def __init__(self) -> None:
        super().__init__(api_server_flags=["--kubelet-preferred-address-types=InternalIP"])
        self.port, self.url = 443, f"https://{LOOPBACK}:443"

    def start_api_server(self) -> None:
        request = f"""
            req -x509 -newkey rsa:2048 -nodes -subj /CN=kubernetes -keyout server.key -out server.crt
            -addext subjectAltName=IP:{LOOPBACK},IP:{_SERVICE_ADDRESS}
            -addext keyUsage=digitalSignature,keyCertSign
        """
        run("openssl", *request.split(), cwd=self.folder)
        self.ca_file.write_bytes((self.folder / "server.crt").read_bytes())
        self.write_kubeconfig(self.kubeconfig)
        super().start_api_server()

    def start_default_scheduler(self) -> None:
        self._start("kube-scheduler", ["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"])

    def stop_default_scheduler(self) -> None:
        self._stop("kube-scheduler")

    def _start(self, name, flags):
        # A later flag cannot undo this one: the API server adds up its values.
        return super()._start(name, [flag.replace("plugins=ServiceAccount,", "plugins=") for flag in flags])


def boot(control_plane: ControlPlane, images: Path) -> Process:
    """Start the node. The process's log is its console, and it ends with the control plane."""
    folder, system = control_plane.folder, disks.system()
    kubeconfig = control_plane.write_kubeconfig(folder / "for-kubelet", url=f"https://{_SERVICE_ADDRESS}")
    with tarfile.open(folder / "files.tar", "w", dereference=True) as files:
        files.add(kubeconfig, "kubeconfig")
        for file in (Path(__file__).with_name("boot.sh"), disks.kubelet(), images / "pause.tar"):
            files.add(file, file.name)

    options = f"""
        -m 4G
        -nic user,model=virtio,net=10.96.0.0/24,host={_SERVICE_ADDRESS},hostfwd=:{_NODE_ADDRESS}:10250-:10250
    """
    command = [*EMULATOR, *options.split()]
    command += ["-kernel", str(system / "vmlinuz"), "-initrd", str(system / "initrd.img")]
    command += ["-append", KERNEL_ARGUMENTS]
    for disk in (system / "root.ext4", folder / "files.tar", images / "image.tar"):
        command += ["-drive", f"file={disk},format=raw,if=virtio,snapshot=on"]
    return control_plane.workspace.spawn("qemu", command)
