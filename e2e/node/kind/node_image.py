"""A node image for kind, from Debian's packages and conda-forge's. `kind build` would need registries."""

import functools
import tempfile
from pathlib import Path

from debug_scheduler.sandbox.servers import DEFAULT_VERSION, find_servers
from e2e.chart.image import ENV, debian_archive, save
from e2e.chart.tools import run

_PACKAGES = "systemd,containerd,runc,containernetworking-plugins,iptables,iproute2,busybox-static"
# The tags that kubeadm asks for, given cluster.yaml.
_SERVERS = {
    "etcd": "3.4.16",
    **dict.fromkeys(("kube-apiserver", "kube-controller-manager", "kube-scheduler"), f"v{DEFAULT_VERSION}"),
}


def write_node_image(buildah: list[str], name: str, file: Path) -> None:
    call = functools.partial(run, *buildah, env=ENV)
    programs = find_servers(version=DEFAULT_VERSION).folder

    node = call("from", "scratch").strip()
    call("add", node, debian_archive("kind-node", _PACKAGES), "/")
    debian = Path(call("mount", node).strip())

    def write_program(program: Path, image: str, target: Path, *settings: str) -> None:
        container = call("from", "scratch").strip()
        call("copy", container, program, "/bin/")
        # The servers need no library, but they do need the loader.
        call("copy", container, debian / "usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "/lib64/")
        call("config", "--env=PATH=/bin", *settings, container)
        save(buildah, container, image, target)

    call("copy", node, Path(__file__).with_name("node"), "/")
    call("copy", node, *(programs / each for each in ("kubeadm", "kubectl", "kubelet")), "/usr/bin/")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "version").write_text(f"v{DEFAULT_VERSION}")
        images = Path(scratch, "images")
        images.mkdir()
        for server, tag in _SERVERS.items():
            write_program(programs / server, f"localhost/{server}:{tag}", images / f"{server}.tar")
        sleep = '--entrypoint=["busybox", "sleep", "inf"]'
        write_program(debian / "usr/bin/busybox", "localhost/pause:latest", images / "pause.tar", sleep)
        call("copy", node, scratch, "/kind")
    variables = ("--env=PATH=/usr/sbin:/usr/bin", "--env=container=docker")
    call("config", *variables, '--entrypoint=["sh", "/kind/start.sh"]', "--stop-signal=SIGRTMIN+3", node)
    save(buildah, node, name, file)
