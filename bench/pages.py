"""How soon the web pages are usable on a large cluster, and what they cost the scheduler.

    python -m bench.pages [--nodes 5000] [--pods 10000]

A page's time runs from the browser's request until the page has loaded and its script has run. Each is the
first view of that page, so no answer is reused.
"""

import argparse
import json
import os
import statistics
import threading
import time

from bench.explain_snapshot import objects, pod
from debug_scheduler.sandbox.control_plane import ControlPlane
from debug_scheduler.sandbox.workspace import free_port
from e2e.harness import Client, Scheduler
from e2e.web.support import Site, chromium

PAGES = {
    "cluster": "/",
    "clusterSearch": "/?q=app-17",
    "clusterFit": "/?fit.cpu=9&sort=-cpu",
    "placedPod": "/pods/default/placed",
    "placedPodReweighed": "/pods/default/placed?w.NodeResourcesFit=9&a=node-1&b=node-2",
    "pendingPod": "/pods/default/probe",
}


def page_seconds(site: Site) -> dict[str, float]:
    seconds = {}
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_content("<p>Starts the renderer.</p>")
        for name, path in PAGES.items():
            began = time.monotonic()
            assert page.goto(site.url + path).ok
            seconds[name] = round(time.monotonic() - began, 2)
            if name == "cluster":  # The rest of the page does not wait for it.
                page.wait_for_selector("#triage table", timeout=300_000)
                seconds["clusterTriage"] = round(time.monotonic() - began, 2)
    return seconds


def bind_seconds(cluster: Client, prefix: str) -> dict[str, float]:
    seconds = []
    for number in range(60):
        began = time.monotonic()
        cluster.wait_bound(cluster.create(pod(f"{prefix}-{number}", "small", "100m")))
        seconds.append(time.monotonic() - began)
    return {"median": round(statistics.median(seconds), 3), "worst": round(max(seconds), 3)}


def bind_seconds_under_pages(cluster: Client, site: Site) -> dict[str, float]:
    done = threading.Event()

    def read() -> None:
        for limit in range(4, 500):  # A new limit each time, so that no answer is reused.
            if not done.is_set():
                site.text(f"{PAGES['pendingPod']}?limit={limit}")
                site.text("/")

    reader = threading.Thread(target=read)
    reader.start()
    try:
        return bind_seconds(cluster, "watched")
    finally:
        done.set()
        reader.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=10_000)
    given = parser.parse_args()
    priority_class, *rest, probe = objects(given.nodes, given.pods)
    probe["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "17"  # More than any node has.
    site = Site(f"http://127.0.0.1:{free_port()}")
    with ControlPlane() as control_plane:
        cluster = Client(control_plane.kubeconfig)
        cluster.create(priority_class)
        cluster.create_all([*rest, probe, pod("placed", "app-1", "1")])
        config = {"profiles": [{"schedulerName": "default-scheduler"}]}
        scheduler = Scheduler(cluster.kubeconfig, config, flags=[f"--ui-listen={site.url[7:]}"])
        try:
            scheduler.wait_ready()
            cluster.wait_decided("Pod/probe")
            cluster.wait_bound("Pod/placed")
            figures = vars(given) | {"pageSeconds": page_seconds(site), "load": round(os.getloadavg()[0], 1)}
            figures["bindSeconds"] = bind_seconds(cluster, "quiet")
            figures["bindSecondsUnderPages"] = bind_seconds_under_pages(cluster, site)
        finally:
            scheduler.close()
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
