"""The live page in a headless Chromium, on one running loop that asks for tokens."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from support.lossy import LOSE_ANSWER, LOSE_REQUEST, lossy_proxy
from support.needs import program
from support.policies import delete_all, path, put, sla_target, status, tail_sla
from support.services import A1, Site, eventually
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL, SLA_TARGET, TAIL_SLA
from tandem_ric.rapp.storage.reports import overview

TOKEN, READ_TOKEN = "write-0123456789abcdef", "read-0123456789abcdef"
SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
# Both slices want all that they can get, so without an SLA the first has about 1 PRB in 20.
SCENARIO = f"""
[[slices]]
name = "{SCRIPT}"
sst = 1
application = "download"
backlogged = true
ues = 2
[[slices]]
name = "{FORMULA}"
sst = 2
sd = "00000A"
application = "download"
backlogged = true
ues = 38
[[cells]]
id = 7
count = 3
"""
SERVED, DELAY = 5, 6  # columns of the table of slices
PAGE_ID = "page.1.downlink.rate.cell-7"

expect.set_options(timeout=60_000)  # only ends a test that has failed


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (scenario := folder / "odd.toml").write_text(SCENARIO)
    with Site(folder, TANDEM_TOKEN=TOKEN) as site:
        xapp = site.xapp("--slicer", "priority").start()
        proxy = site.enter_context(lossy_proxy(xapp))
        rapp = site.rapp(proxy, TANDEM_READ_TOKEN=READ_TOKEN).start()
        site.emulator(xapp, scenario, "--speed", 5).start()
        for service in (xapp, rapp):
            service.wait().http.headers["authorization"] = f"Bearer {TOKEN}"
        eventually(lambda: rapp.json("/v1/live")["cell"])
        yield rapp, xapp, proxy


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser, loop):
    """Opens the page. `page.complaints` has its errors, dialogs and calls to other hosts."""
    rapp, xapp, proxy = loop
    context = browser.new_context()

    def visit(token=TOKEN, fragment=""):
        page = context.new_page()
        page.complaints = complaints = []
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.on("request", lambda r: r.url.startswith(f"{rapp.url}/") or complaints.append(r.url))
        if token:
            page.add_init_script(f"sessionStorage.setItem('tandem-token', '{token}')")
        page.goto(f"{rapp.url}/{fragment}")
        if token:
            expect(page.locator("#status")).to_contain_text("Live")
        return page

    yield visit
    for page in context.pages:
        page.unroute_all(behavior="ignoreErrors")
    context.close()
    proxy.fault = lambda method, path: None
    delete_all(xapp)


def fill_form(page, name, bound, promise="Downlink rate", share="95%"):
    page.get_by_role("combobox", name="Promise").select_option(label=promise)
    page.locator("[name=slice]").select_option(label=name)
    page.locator("[name=bound]").fill(bound)
    page.locator("[name=share]").fill(share)


def set_sla(page, *terms, **more):
    fill_form(page, *terms, **more)
    page.get_by_role("button", name="Set SLA").click()


def stored_sla(xapp):
    return (xapp.json(path(TAIL_SLA, PAGE_ID)) or {}).get("sla")


def stored_ids(xapp):
    return xapp.json(f"{A1}/{TAIL_SLA}/policies")


def alter(page, url, change):
    """From now on, pass the rApp's answers at `url` through `change`."""

    def altered(route):
        view = route.fetch().json()
        change(view)
        route.fulfill(json=view)

    page.unroute_all(behavior="wait")
    page.route(url, altered)


def sla_row(**fields):
    return {
        "policy": [TAIL_SLA, "p"],
        "cell": 7,
        "slice": SCRIPT,
        "direction": "downlink",
        "metric": "throughput",
        "threshold": 10_000,
        "window_ms": 1000,
        "target": 0.95,
        "windows": 100,
        "met": 100,
        "unknown": 0,
        "attained": 1,
        "summed": False,
        "fulfilment": "MET",
    } | fields


def served_mbps(page):
    return float(page.locator("#slices tr").first.locator("td").all_inner_texts()[SERVED])


def test_an_sla_set_in_the_form_takes_effect_and_can_be_removed(visit, loop):
    page, xapp = visit(), loop[1]
    eventually(lambda: served_mbps(page) < 6)

    set_sla(page, SCRIPT, "12Mbps")

    expect(page.locator("#answer")).to_have_text("Set: applied in 1 cell.")
    eventually(lambda: served_mbps(page) >= 12)
    expect(page.locator("#slas")).to_contain_text(f"{SCRIPT} downlink ≥ 12 Mbit/s")
    expect(page.locator("#slas .badge")).to_have_text(re.compile(r"% [≥<] 95%"))
    expect(page.locator("#spread-chart .legend")).to_contain_text("SLA ≥ 12 Mbit/s")
    expect(page.locator("#log")).to_contain_text(f"SLA set on {SCRIPT}")
    expect(page.locator("#policies")).to_contain_text("set by live page at 127.0.0.1")
    expect(page.locator("#share-chart .legend li")).to_have_text([SCRIPT, FORMULA])
    expect(page.locator("#slices td:first-child")).to_have_text([SCRIPT, FORMULA])
    expect(page.locator(".uplot")).to_have_count(5)
    expect(page.locator("#belief-chart")).to_contain_text("keeps to its rule")

    page.get_by_role("button", name="Remove").click()

    expect(page.locator("#log")).to_contain_text(f"SLA removed from {SCRIPT}")
    assert xapp.json(f"{A1}/{TAIL_SLA}/policies") == []
    assert page.complaints == []


def test_a1s_refusals_and_explanations_are_shown(visit, loop):
    put(loop[1], TAIL_SLA, tail_sla(sst=1, maxDelayMs=5000), policy_id="<b>first")
    put(loop[1], TAIL_SLA, tail_sla(sst=1, minRateKbps=1e8), policy_id="impossible")
    page = visit()

    set_sla(page, SCRIPT, "20 ms", "Downlink delay")
    expect(page.locator("#answer")).to_contain_text("Not set: policy '<b>first'")
    expect(page.locator("#policies")).to_contain_text("can carry at best")


@pytest.mark.parametrize("is_one_gesture", [True, False])
def test_a_second_click_does_not_remove_the_row_that_moved_up(visit, loop, is_one_gesture):
    xapp = loop[1]
    put(xapp, TAIL_SLA, tail_sla(sst=1, minRateKbps=100), policy_id="a")
    put(xapp, TAIL_SLA, tail_sla(sst=1, minRateKbps=100, direction="uplink"), policy_id="b")
    page = visit()
    eventually(lambda: len(loop[0].json("/v1/live")["cell"]["slas"]) == 2)
    first, second = (page.get_by_role("button", name=f"Remove {name}") for name in "ab")
    expect(page.locator("#policies button")).to_have_count(2)
    expect(first).to_be_enabled()
    # The page's timers wait, so that a slow machine makes the two clicks no further apart.
    page.evaluate(
        """async () => {
          const { SETTLE_MS } = await import("/static/outcome.js");
          const start = setTimeout;
          window.held = [];
          window.setTimeout = (run, ms, ...rest) =>
            window.held && ms === SETTLE_MS ? held.push(run) && 0 : start(run, ms, ...rest);
        }"""
    )

    def let_time_pass():
        page.evaluate("() => { window.held?.forEach((run) => run()); window.held = null; }")

    first.click()
    expect(first).to_have_count(0)
    if is_one_gesture:
        let_time_pass()
    second.hover()
    clicks = 2 if is_one_gesture else 1
    page.mouse.down(click_count=clicks)
    page.mouse.up(click_count=clicks)

    expect(page.locator("#answer")).to_have_text("Removed a.")
    assert stored_ids(xapp) == ["b"]
    let_time_pass()
    second.click()
    expect(page.locator("#answer")).to_have_text("Removed b.")


def test_nothing_is_written_while_a_write_is_under_way(visit, loop):
    put(loop[1], TAIL_SLA, tail_sla(sst=1, maxDelayMs=5000), policy_id="other")
    page, writes = visit(), []
    remove = page.get_by_role("button", name="Remove other")
    expect(remove).to_be_enabled()
    page.route("**/v1/slas/*/*", lambda route: writes.append(route))
    fill_form(page, SCRIPT, "1 Mbit/s")

    page.get_by_role("button", name="Set SLA").dblclick()
    page.locator("[name=bound]").fill("2 Mbit/s")
    page.keyboard.press("Enter")
    remove.click(force=True)
    expect(page.locator("#answer-subject")).to_contain_text("≥ 1 Mbit/s")
    eventually(lambda: page.title() and writes)[0].continue_()

    expect(page.locator("#answer")).to_have_text("Set: applied in 1 cell.")
    assert [route.request.method for route in writes if route.request.method != "GET"] == ["PUT"]
    assert stored_sla(loop[1])["minRateKbps"] == 1000


def test_an_impossible_edit_leaves_the_working_sla_untouched(visit, loop):
    page, xapp = visit(), loop[1]
    set_sla(page, SCRIPT, "2 Mbit/s")
    expect(page.locator("#answer")).to_have_text("Set: applied in 1 cell.")
    explained = f"/v1/policytypes/{TAIL_SLA}/policies/{PAGE_ID}"
    set_at = xapp.json(explained)["updatedAt"]

    for bound, share, cause in (
        ("1Gbps", "95%", r"1000000 kbit/s is more than the \d+ kbit/s that a cell"),
        ("0 Mbit/s", "95%", "minRateKbps.* 0.001"),
        ("1e30 Mbit/s", "95%", "minRateKbps.* less than"),
        ("2 Mbit/s", "101%", "at most 100%"),
    ):
        set_sla(page, SCRIPT, bound, share=share)
        expect(page.locator("#answer")).to_have_text(re.compile(f"^Not set: .*{cause}"))

    assert xapp.json(explained)["updatedAt"] == set_at
    assert stored_sla(xapp)["minRateKbps"] == 2000
    assert status(xapp, TAIL_SLA, PAGE_ID) == "ENFORCED"


def test_an_enforced_sla_stays_if_the_xapp_cannot_apply_its_replacement(visit, loop):
    rapp, xapp, _ = loop
    put(xapp, SLA_TARGET, working := sla_target(guaDlThptPerSlice=100))

    reply = rapp.http.put(f"/v1/slas/{SLA_TARGET}/p", json=sla_target(guaDlThptPerSlice=1e9))

    assert reply.status_code == 400
    assert "the stored policy stays" in reply.json()["detail"]
    assert (xapp.json(path(SLA_TARGET)), status(xapp, SLA_TARGET)) == (working, "ENFORCED")


def test_quantities_are_read_with_their_units_or_refused(visit, loop):
    page, xapp = visit(), loop[1]
    for bound, share, cause in (
        ("2,5", "95%", "has a comma"),
        ("2.500 kbps", "95%", "decimals or thousands"),
        ("2.500", "95", "decimals or thousands"),
        ("25", "0.99", "a fraction or a percentage"),
        ("2 MB/s", "95%", "could mean bytes"),
        ("20 ms", "95%", "unknown unit 'ms'"),
        ("2 Mbit/s", "1", "a fraction or a percentage"),
    ):
        set_sla(page, SCRIPT, bound, share=share)
        expect(page.locator("#answer")).to_have_text(re.compile(f"^Not set: .*{cause}"))
    assert stored_ids(xapp) == []

    set_sla(page, SCRIPT, "0.0012345Gbps", share="99.999 %")

    expect(page.locator("#answer")).to_have_text("Set: applied in 1 cell.")
    assert stored_sla(xapp) == {
        "direction": "downlink",
        "minRateKbps": 1234.5,
        "probability": 0.99999,
    }
    promise = "downlink ≥ 1.2345 Mbit/s in 99.999% of 1 s windows"
    expect(page.locator("#answer-subject")).to_have_text(f"{SCRIPT} in cell 7: {promise}")
    expect(page.locator("#log")).to_contain_text(promise)

    set_sla(page, SCRIPT, "2.5", share="90")  # in the units that the labels show

    eventually(lambda: stored_sla(xapp)["probability"] == 0.9)
    assert stored_sla(xapp)["minRateKbps"] == 2500


@pytest.mark.parametrize("loss", ["time-out", "reset", "gateway"])
def test_a_write_without_an_answer_is_unknown_until_it_is_found(visit, loop, loss):
    page, (rapp, xapp, _), lost = visit(), loop, []

    def lose(route):
        if route.request.method == "GET":
            return route.continue_()
        lost.append(route.request)
        if loss == "reset":
            route.abort("connectionreset")
        elif loss == "gateway":
            route.fulfill(status=502, body="<h1>Bad Gateway</h1>")
        return None

    def land_late():
        expect(page.locator("#answer")).to_contain_text("Outcome unknown")
        with page.expect_response("**/v1/slas/*/*"):  # the page looks, and finds no change
            pass
        expect(page.locator("#answer")).to_contain_text("Outcome unknown")
        request = lost.pop()
        assert rapp.http.request(request.method, request.url, content=request.post_data).is_success

    page.route("**/v1/slas/*/*", lose)
    set_sla(page, SCRIPT, "1 Mbit/s")
    land_late()
    expect(page.locator("#answer")).to_have_text("Set: applied in 1 cell.")

    page.get_by_role("button", name="Remove").click()
    land_late()
    expect(page.locator("#answer")).to_have_text(f"Removed {PAGE_ID}.")
    assert stored_ids(xapp) == []


def test_a_loss_between_the_rapp_and_the_xapp_is_not_taken_for_a_refusal(visit, loop):
    page, (_, xapp, proxy) = visit(), loop

    def set_rate(mbps, fault, answer):
        proxy.fault = lambda method, path: fault(method) if PAGE_ID in path else None
        set_sla(page, SCRIPT, f"{mbps} Mbit/s")
        expect(page.locator("#answer-subject")).to_contain_text(f"≥ {mbps} Mbit/s")
        expect(page.locator("#answer")).to_have_text(re.compile(answer))
        return stored_sla(xapp)["minRateKbps"] / 1000

    def silent_once_written(_):
        return LOSE_REQUEST if stored_sla(xapp)["minRateKbps"] == 3000 else None

    assert set_rate(1, {"PUT": LOSE_ANSWER}.get, "^Set: applied") == 1
    assert set_rate(2, lambda _: LOSE_REQUEST, "^Not set: .*nothing was changed") == 1
    assert set_rate(3, silent_once_written, "^Outcome unknown: the policy was stored") == 3
    proxy.fault = lambda method, path: None
    expect(page.locator("#answer")).to_have_text("Set: applied in 1 cell.")


@pytest.mark.parametrize(
    ("met", "target", "verdict"),
    [
        (999_990, 0.99999, "99.999% ≥ 99.999%"),
        (999_999, 1, "99.9999% < 100%"),
        (949_999, 0.95, "94.9999% < 95%"),
        (1, 0.07, "0.0001% < 7%"),
    ],
)
def test_rounding_does_not_change_an_slas_verdict(visit, met, target, verdict):
    page = visit()
    row = sla_row(windows=10**6, met=met, attained=met / 10**6, target=target)

    alter(page, "**/v1/live?*", lambda view: view["cell"].update(slas=[row]))

    expect(page.locator("#slas .badge")).to_have_text(verdict)


def test_rounding_takes_no_measurement_to_its_limit_or_to_zero(visit):
    page = visit()

    def near_limits(view):
        cell = view["cell"]
        cell |= {"load": [1.004, 0], "score": 4.999, "decision_ms": cell["tick_ms"] + 0.001}
        cell["slas"] = [sla_row(), sla_row(metric="delay", threshold=20)]
        cell["measurements"]["DRB.UEThpDl"]["values"] = [9_999, 3]
        cell["measurements"]["TANDEM.DelayDl"]["values"] = [20.04, 0]

    alter(page, "**/v1/live?*", near_limits)

    expect(page.locator(f"#slices td:nth-child({SERVED + 1})")).to_have_text(["9.999", "0.003"])
    expect(page.locator(f"#slices td:nth-child({DELAY + 1})")).to_have_text(["20.04", "0.0"])
    expect(page.locator("#tiles .value")).to_contain_text(["4.999", "100.4%", "100.001 ms"])


def test_the_overview_rounds_no_load_to_capacity_or_to_zero():
    report = {"cells": [1, 2], "load": [[1.004, 1.0], [0.001, None]], "slas": [], "guard": [[], []]}

    assert overview(report)["load"] == [[1.01, 1], [0.01, None]]


def test_what_is_not_measured_is_shown_as_unknown(visit):
    page = visit()

    def unmeasured(view):
        cell = view["cell"]
        cell |= {"load": [None, None], "schedulers": None, "guard": ["oracle_failed", None]}
        cell["slas"] = [sla_row(windows=0, met=0, unknown=4, attained=None, fulfilment="UNKNOWN")]
        for measure in cell["measurements"].values():
            measure["values"] = [None, None]
        view["overview"] |= {"load": [[None, None]] * 3, "unknown": [True, False, False]}
        cell["slices"][0]["sd"] = "000001"  # so that the charts start again

    alter(page, "**/v1/live?*", unmeasured)

    expect(page.locator("#slices tr").first.locator("td")).to_have_text(
        [SCRIPT, "2", *["unknown"] * 6]
    )
    expect(page.locator("#tiles .value")).to_contain_text(["unknown", "0 of 1"])
    expect(page.locator("#tiles")).to_contain_text("built-in oracle decides")
    expect(page.locator("#slas")).to_contain_text("4 more could not be judged")
    expect(page.locator("#tiles .good, #slas .good")).to_have_count(0)
    expect(page.locator("#overview-summary")).to_contain_text("Load is unknown in 3.")
    for chart in ("load", "share", "spread"):
        expect(page.locator(f"#{chart}-chart")).to_contain_text("unknown")
    assert page.complaints == []


@pytest.mark.parametrize(
    ("known", "words"),
    [
        ({}, r"Not yet known.*it takes at least \d+ more minutes"),
        ({"mode": "paused"}, "Not yet known.*trials wait"),
        ({"gain": {"mean": 0.1, "low": 0.05, "high": 0.15}}, r"Yes\+0.100 .* \+0.050 to \+0.150"),
        ({"gain": {"mean": 0.1, "low": -0.1, "high": 0.3}}, "Unclear"),
        ({"node_gain": {"mean": -0.2, "low": -0.3, "high": -0.1}}, "No-0.200 .*this node's cells"),
        ({"trials": None}, "Not known.*runs no trials"),
    ],
)
def test_it_says_whether_signals_help_only_as_far_as_that_is_known(visit, known, words):
    page = visit()

    alter(page, "**/v1/live?*", lambda view: view["learner"].update(known))

    expect(page.locator("#tiles > div", has_text="Is it helping?")).to_contain_text(
        re.compile(words)
    )
    assert page.complaints == []


@pytest.mark.parametrize("learner", ["trials", "beliefs"])
def test_what_a_learner_has_found_is_drawn(visit, learner):
    page, gain = visit(), {"mean": -0.1, "low": -0.2, "high": 0.05}
    arms = [{"intensity": x, "gain": gain if x < 1 else None} for x in (0, 0.5, 1, 2, 4)]
    levels = {"mean": [0, 0.1, 0.2, 0.1, 0], "deviation": [0, 0.1, 0.1, 0.1, 0.1]}
    found = {
        "trials": {"intensity": 1, "incumbent": 1, "rounds_until_known": 9, "over_incumbent": arms},
        "beliefs": {"downlink": levels, "uplink": levels},
    }
    shown = dict.fromkeys(found) | {learner: found[learner]}

    alter(page, "**/v1/live?*", lambda view: view["learner"].update(shown))

    legend = {"trials": "in use", "beliefs": "chosen for the next round"}[learner]
    expect(page.locator("#belief-chart .legend")).to_contain_text(legend)
    assert page.complaints == []


def test_fulfilment_is_shown_beside_a_policys_status(visit, loop):
    put(loop[1], TAIL_SLA, tail_sla(sst=1, minRateKbps=100))
    page = visit()

    def violated(view):
        for policy in view["policies"]:
            policy["fulfilment"] = {"state": "VIOLATED", "explanation": SCRIPT}

    alter(page, "**/v1/slas?*", violated)

    expect(page.locator("#policies .bad")).to_have_text(f"Fulfilment violated: {SCRIPT}")
    expect(page.locator("#policies .good")).to_have_text("applied in 3 cells")


def test_a_cell_is_chosen_on_the_map_or_in_the_address(visit):
    page = visit(fragment="#node=odd&cell=9")
    expect(page.locator("#cell")).to_have_value("9")

    page.locator("#map").click(position={"x": 48, "y": 16})  # squares are 32 pixels wide

    expect(page.locator("#cell")).to_have_value("8")
    page.set_viewport_size({"width": 360, "height": 700})
    eventually(lambda: page.evaluate("document.documentElement.scrollWidth") == 360)
    assert page.complaints == []


def test_it_asks_for_a_token_and_a_read_token_cannot_set_an_sla(visit):
    page = visit(token=None)
    for token, shown in (("wrong", "#token-refused"), (READ_TOKEN, "#tiles")):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Open").click()
        expect(page.locator(shown)).to_be_visible()

    page.reload()
    set_sla(page, FORMULA, "1 Mbit/s")

    expect(page.locator("#answer")).to_have_text("Not set: this token may only read.")


def test_it_says_why_the_guard_is_on_and_when_it_is_cut_off(visit):
    page = visit()

    def under_guard(route):
        view = route.fetch().json()
        view["cell"]["guard"][0] = "unfamiliar_input"
        route.fulfill(json=view)

    page.route("**/v1/live?*", under_guard)
    expect(page.locator("#tiles")).to_contain_text("this is unlike the model's training")
    page.route("**/v1/live?*", lambda route: route.fulfill(json={"nodes": [], "cell": None}))
    expect(page.get_by_role("alert")).to_contain_text("No node is reporting")
    page.unroute_all(behavior="wait")

    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("Disconnected: the rApp does not answer")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_only_the_pages_own_files_are_open(loop):
    def get(path):
        return loop[0].http.get(path, headers={"authorization": ""})

    policy = get("/").headers["content-security-policy"]

    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert get("/static/uplot/LICENSE.txt").is_success
    assert get("/static/%2E%2E/live.py").status_code == 404
    assert get("/v1/live").status_code == get("/v1/slas?node=odd&cell=7").status_code == 401


def test_only_sla_policies_are_passed_on(loop):
    reply = loop[0].http.delete(f"/v1/slas/{CONTROL_SIGNAL}/tandem-rapp.odd")

    assert reply.status_code == 400
    assert "unknown SLA type" in reply.json()["detail"]


def test_the_rapp_does_not_lend_its_own_token(loop):
    """Only the rApp knows the read token here, so the xApp must be the one to refuse it."""

    def status(path, token):
        return loop[0].http.get(path, headers={"authorization": f"Bearer {token}"}).status_code

    assert status("/v1/live", READ_TOKEN) == status("/v1/slas?node=odd&cell=7", TOKEN) == 200
    assert status("/v1/slas?node=odd&cell=7", READ_TOKEN) == 401
