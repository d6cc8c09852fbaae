"""The map, the list, search, capacity and scores, on the fleet and on small clusters."""

import re

import pytest
from playwright.sync_api import expect

from e2e.harness import node, pod
from e2e.web.support import Command
from tests.builders.manifests import write
from tests.builders.pools import machine, node_pool
from tests.builders.queues import QUEUE, members, pod_group
from tests.simulator.helpers import SAMPLES

SHORT, OTHER = "ip-10-40-116-240", "ip-10-40-187-29"


@pytest.fixture(scope="module")
def fleet():
    with Command("ui", "-f", SAMPLES / "trouble.json.gz") as site:
        yield site


@pytest.fixture
def show(tmp_path, request):
    def start(*objects):
        site = Command("ui", "-f", write(tmp_path / "objects.json", *objects)).__enter__()
        request.addfinalizer(site.__exit__)
        return site

    return start


def test_one_scroll_down_shows_the_fullest_pool_and_the_hottest_nodes(fleet, page):
    page.goto(fleet.url)
    expect(page.locator(".map .tile")).to_have_count(200)
    pools = page.locator(".pool")
    expect(pools.first).to_contain_text(re.compile(r"spot\s*45 nodes.*96%.*spot=true:NoSchedule", re.DOTALL))
    expect(pools.first.locator(".zones > div")).to_have_count(3)
    expect(page.locator("#hottest a").first).to_contain_text("98%")
    box = pools.nth(1).bounding_box()
    assert box["y"] + box["height"] <= 2 * 650
    page.get_by_role("link", name="nvidia.com/gpu", exact=True).click()
    expect(pools.first).to_contain_text("14 of 44")
    expect(page.locator(".map .tile.none")).to_have_count(189)


def test_the_map_by_keyboard(fleet, page):
    page.goto(fleet.url)
    tiles = page.locator(".pool").first.locator(".tile")
    page.locator("#hottest a").last.focus()
    page.keyboard.press("Tab")
    expect(tiles.first).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(tiles.nth(1)).to_be_focused()
    above = tiles.nth(1).bounding_box()["y"]
    page.keyboard.press("ArrowDown")
    assert page.locator(":focus").bounding_box()["y"] > above
    page.keyboard.press("ArrowUp")
    expect(tiles.nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    focused = page.locator(".pool").nth(1).locator(".tile").first
    expect(focused).to_be_focused()
    label = focused.get_attribute("aria-label")
    assert label in focused.evaluate("tile => getComputedStyle(tile, '::after').content")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Node {label.partition(':')[0]}.")
    expect(page.locator("#pods tbody tr").first).to_be_visible()


def test_states_have_shapes_and_pools_have_limits(show, page):
    unready, taints = machine("unready", pool="work"), [{"key": "own", "effect": "NoSchedule"}]
    unready["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    others = [machine("plain", pool="work"), machine("cordoned", pool="work", unschedulable=True)]
    pools = [node_pool("work", limits={"cpu": "100"}), node_pool("spare")]
    site = show(unready, *others, machine("tainted", pool="work", taints=taints), *pools)
    page.goto(site.url)
    tiles = page.locator(".map .tile")
    assert len(set(tiles.evaluate_all("all => all.map(each => getComputedStyle(each).backgroundImage)"))) == 4
    expect(page.get_by_role("link", name=re.compile("^unready: .*; not ready"))).to_be_visible()
    expect(page.locator('[id="pool:work"]')).to_contain_text("of its limit of 100 cpu")
    expect(page.locator('[id="pool:spare"]')).to_contain_text("NodePool spare has no limit")


def test_a_pending_pods_map_has_each_nodes_reasons(fleet, page):
    page.goto(f"{fleet.url}/workloads/search/deployment/indexer")
    page.locator("#findings .chip").first.click()
    expect(page.locator("#legend")).to_contain_text("A Taint not tolerated (11)")
    expect(page.locator('[id="pool:general"] .tile')).to_have_text(["B"] * 105)


def test_the_list_sorts_and_paging_keeps_the_triage(fleet, page):
    page.goto(fleet.url)
    before = page.locator("main").inner_text()
    page.get_by_role("link", name="Next →").click()
    expect(page.locator("#paging")).to_contain_text("Page 2 of 4")
    page.get_by_role("link", name="← Previous").click()
    expect(page.locator("#paging")).to_contain_text("Page 1 of 4")
    assert page.locator("main").inner_text() == before
    first, by_cpu = (
        page.locator("#nodes tbody tr").first,
        page.locator("#nodes").get_by_role("link", name="CPU"),
    )
    assert first.bounding_box()["height"] < 32
    by_cpu.click()
    expect(first).to_contain_text("7.7 of 7.9")
    expect(first.get_by_role("link")).to_have_text(re.compile(r"^ip(-\d+){4}$"))
    by_cpu.click()
    expect(first).to_contain_text(re.compile(r"gpu\s*eu-central-1"))


def test_the_triage_has_ages_a_namespace_filter_and_search(fleet, page):
    page.goto(fleet.url)
    rows = page.locator("#triage tbody tr")
    expect(rows.first.locator(".age")).to_have_text("21s")
    page.get_by_label("Namespace").select_option("analytics")
    expect(rows).to_have_count(2)
    page.get_by_label("Namespace").select_option("")
    for word, workload in (("volcano", "growth/experiments"), ("gp3-encrypted", "analytics/clickhouse")):
        page.get_by_label("Search").fill(word)
        expect(rows.get_by_role("link")).to_have_text([workload])
    page.get_by_label("Search").fill("checkout")
    page.locator("#found").get_by_role("link", name="shop/checkout", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("shop/checkout")


def test_capacity_counts_usable_nodes_and_a_typed_request_shows_where_it_fits(show, page):
    closed = [node("cordoned", cpu="9", unschedulable=True), node("full", cpu="9", pods="1")]
    page.goto(show(*closed, pod("p", nodeName="full"), node("open", cpu="5960m")).url)
    expect(page.locator("#room")).to_contain_text("at most 5.9 on a node")
    cpu, answer = page.locator("#fit").get_by_label("cpu"), page.locator("#fit-answer")
    for typed, said in (("5.9", "It fits 1 node"), ("6", "It fits no node"), ("six", "is not a quantity")):
        cpu.fill(typed)
        expect(answer).to_contain_text(said)
    cpu.fill("5")
    expect(page.locator(".map .fits")).to_have_attribute("aria-label", "open: fits")


def test_scores_lead_with_the_difference_and_short_names_can_be_compared(show, page):
    site = show(
        node("large.example.com", cpu="16"), node("small.example.com"), pod("p", cpu="2", memory="1Gi")
    )
    page.goto(f"{site.url}/pods/default/p?a=small&b=large")
    expect(page.locator("#shared")).to_contain_text("TaintToleration 300")
    expect(page.locator(".bars svg title")).to_have_text([re.compile("^NodeResources")] * 2)
    expect(page.locator("#weights label").first).to_contain_text("NodeResources")
    expect(page.locator(".pair tbody tr").first).to_contain_text("for the second")
    expect(page.locator("#pair")).not_to_contain_text("unknown")


def test_groups_queues_and_pools_are_named(show, page):
    queued = pod("queued", labels={QUEUE: "main"}, schedulingGates=[{"name": "kueue.x-k8s.io/admission"}])
    pool = [machine("a", pool="work"), node_pool("work", limits={"cpu": "1"})]
    site = show(*pool, pod_group("train", 3), *members("train", 2), queued, pod("big", cpu="64"))
    for name, part, text in (
        ("train-0", "#group", "PodGroup train: 3 needed"),
        ("queued", "#queue", "Queue main"),
    ):
        page.goto(f"{site.url}/pods/default/{name}")
        expect(page.locator(part)).to_contain_text(text)
    page.goto(f"{site.url}/pods/default/big")
    page.locator("#autoscaler").click()
    expect(page.locator(":target")).to_contain_text("NodePool work")
