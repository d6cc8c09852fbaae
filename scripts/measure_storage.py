"""Prints the bytes that one bound pod takes in etcd, by cluster size and annotation mode.

Run it from the checkout: `python -m scripts.measure_storage`.
"""

import subprocess

from debug_scheduler.sandbox.control_plane import ControlPlane
from e2e.harness import Cluster, Scheduler, node, pod

SIZES = (3, 10, 50, 100, 1000)
MODES = ("off", "compact", "auto", "full")


def stored_bytes(control_plane: ControlPlane, name: str) -> int:
    etcdctl = [control_plane.servers.program("etcdctl"), "--endpoints=unix://etcd:0"]
    command = [*etcdctl, "get", "--print-value-only", f"/registry/pods/default/{name}"]
    return len(subprocess.run(command, cwd=control_plane.folder, check=True, capture_output=True).stdout) - 1


def main() -> None:
    with ControlPlane() as control_plane:
        cluster, made = Cluster(control_plane.kubeconfig, control_plane), 0
        print("nodes", *MODES, sep="\t")
        for size in SIZES:
            cluster.create_all(node(f"ip-10-0-{i // 250}-{i % 250}.ec2.internal") for i in range(made, size))
            made, row = size, []
            for mode in MODES:
                scheduler = Scheduler(cluster.kubeconfig, flags=[f"--annotations={mode}"])
                try:
                    scheduler.wait_ready()
                    cluster.wait_bound(cluster.create(pod(f"{mode}-{size}", cpu="100m", memory="128Mi")))
                finally:
                    scheduler.close()
                row.append(stored_bytes(control_plane, f"{mode}-{size}"))
            print(size, *row, sep="\t", flush=True)


if __name__ == "__main__":
    main()
