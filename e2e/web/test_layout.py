"""Every page from a phone's width to a desktop's. With SCREENSHOTS=FOLDER, pictures of them go there."""

import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from e2e.harness import node, pod, resource, wait_for
from e2e.web.support import Command
from tests.builders.manifests import workload
from tests.simulator.helpers import ZONE, budget

LONG = "-".join(["a-long-name"] * 5)
PAGES = {
    "cluster": "/",
    "search": "/?q=pool%3Dgpu",
    "placed": f"/pods/default/{LONG}",
    "supposed": f"/pods/default/{LONG}?w.NodeResourcesFit=10&w.TaintToleration=1",
    "pending": "/pods/default/big",
    "preemptor": "/pods/default/urgent",
    "victim": "/pods/default/low",
    "workload": "/workloads/default/deployment/train",
    "node": "/nodes/ip-10-0-3-17",
    "fit": "/?fit.cpu=5&sort=-cpu",
    "config": "/config",
    "lists": "/sandbox?kind=Deployment",
    "editor": "/sandbox/new/Deployment",
    "missing": "/pods/default/nobody",
}
# The page does not scroll sideways, totals and margins are in view, and no label of a bar covers another.
FAULTS = """() => {
    const faults = [], width = document.documentElement.clientWidth;
    if (document.documentElement.scrollWidth > width) faults.push("scrolls sideways");
    const cells = ".bars td, .pair td, .triage td, .room td, .nodes td, .pool, .meter";
    for (const cell of document.querySelectorAll(cells)) {
        const cut = cell.getBoundingClientRect().right > width || cell.scrollWidth > cell.clientWidth + 1;
        if (cut) faults.push(cell.textContent.trim());
    }
    for (const label of document.querySelectorAll(".bars text")) {
        const own = label.getBoundingClientRect();
        const bar = label.parentNode.querySelector("rect").getBoundingClientRect();
        const outside = own.left < bar.left - 1 || own.right > bar.right + 1;
        if (own.width && outside) faults.push(label.textContent);
    }
    return faults;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    def machine(number, pool, **options):
        name = f"ip-10-0-{number}-17.eu-central-1.compute.internal"
        return node(name, labels={"pool": pool, ZONE: f"eu-central-1{'ab'[number % 2]}"}, **options)

    gpu = {"nvidia.com/gpu": "4"}
    train = workload("Deployment", "train", replicas=2)
    train["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": "3"}
    there = {"nodeSelector": {"pool": "small"}, "cpu": "2"}
    objects = [
        *(machine(number, "general", cpu=str(4 + number)) for number in range(3)),
        *(machine(3, "gpu", allocatable=gpu), machine(4, "small", cpu="2")),
        resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
        *(
            pod("low", labels={"app": "low"}, nodeName=machine(4, "")["metadata"]["name"], **there),
            budget("low", minAvailable=1),
        ),
        *(
            pod("urgent", priorityClassName="high", **there),
            pod(LONG, cpu="1", memory="2Gi"),
            pod("big", cpu="7"),
            train,
        ),
    ]
    file = tmp_path_factory.mktemp("layout") / "objects.json"
    file.write_text(json.dumps(objects))
    with Command("sandbox", "-f", file) as started:
        wait_for(lambda: "is on" in started.text("/pods/default/urgent") and "train" in started.text("/"))
        yield started


@pytest.mark.parametrize("width", [400, 720, 1024, 1400])
def test_nothing_is_cut_off_or_overprinted(site, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    for name, path in PAGES.items():
        page.goto(site.url + path)
        for scheme in ("light", "dark") if (folder := os.environ.get("SCREENSHOTS")) else ():
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=Path(folder) / f"{name}-{width}-{scheme}.png", full_page=True)
        assert page.evaluate(FAULTS) == [], name


@pytest.mark.parametrize("width", [400, 1024, 1400])
def test_a_slider_does_not_move_under_the_pointer(site, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(site.url + PAGES["placed"])
    slider = page.get_by_role("slider").first
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    page.mouse.click(box["x"] + box["width"] - 2, box["y"] + box["height"] / 2)
    expect(page.locator("#supposed")).to_be_visible()
    assert slider.bounding_box() == box
