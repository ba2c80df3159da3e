"""Names that are stored, sent or documented, spelt out so that no rename in the code moves them.

Users' programs and files depend on each. A list may grow at its end; any other change breaks them.
"""

import dataclasses
import importlib
import inspect

import numpy as np
import pytest
import safetensors.numpy

from support.nodes import connected
from support.policies import put, tail_sla
from support.services import eventually, tandem
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import SignalSpace
from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import BID, MARGIN, SCHEDULERS, Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.interfaces.a1.types import POLICY_TYPES, TAIL_SLA
from tandem_ric.interfaces.e2 import e2_pb2
from tandem_ric.interfaces.recording import read_recording
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.models import shipped_model

DOCUMENTED = {
    "core.messages": "Indication RefusalError",
    "core.topology": "NodeInfo Plmn SliceId TrackingArea",
    "core.radio.applications": "Application",
    "core.radio.link": "rate_table",
    "core.radio.oracle": "Scheduler allocate",
    "core.signals.rounds": "Proposal SignalLearner",
    "core.signals.conservative": "Conservative",
    "core.signals.switchback": "Design",
    "core.signals.olas": "Olas",
    "core.signals.config": "OlasConfig",
    "core.slicing.rules": "Claims Slicer",
    "core.slicing.guard": "Guarded",
    "interfaces.e2.node": "E2Node",
    "interfaces.applications": "ApplicationClient",
    "interfaces.recording": "read_recording",
    "lab.slicing.environment": "SlicingEnv SlicingVectorEnv",
    "lab.slicing.forecaster": "ForecastEnv",
    "cli.main": "main",
}
FIELDS = {
    # Users build these by position, or read them in plug-ins.
    "core.topology:NodeInfo": "node_id area rat cell_numbers slice_ids slice_names prbs "
    "kbps_per_prb tick_ms round_ticks num_levels capabilities rrm_policy closed_loop",
    "core.messages:Indication": "tick ue_count ue_id cqi served_kbps buffer_kbit delay_ms "
    "used_prbs levels demand scores kbps_per_prb players",
    "core.messages:Signal": "round levels valid_rounds caps",
    "core.radio.applications:Application": "pace score delay_budget_ms defers source",
    "core.radio.applications:Experience": "wanted offered served on_time dropped",
    "core.radio.oracle:Links": "members kbps_per_prb average_kbps",
    "core.signals.rounds:Proposal": "levels region caps",
    "core.slicing.rules:Claims": "prbs rank scheduler guard no_ric",
    # These give A1, E2 and JSON their keys.
    "core.signals.rounds:Region": "centre shape by_level by_load loads as_printed",
    "core.signals.rounds:RoundReport": "round levels score load latest_load coverage backlog "
    "cut_precision cut_moment region open_loop_load known_load intensity estimated_score",
    "core.signals.rounds:Beliefs": "mean deviation",
    "core.messages:Control": "tick quota_prbs dedicated_prbs max_prbs scheduler max_slice_kbps "
    "max_ue_kbps protected_kbps ue_id ue_prbs shared_prbs ratios",
    "core.control.summary:Summary": "ticks rounds mean_utility dl_load ul_load guard_share "
    "slices refused_controls plugin_fault demand_inferred",
    "core.control.summary:SliceSummary": "name target attained dl_kbps ul_kbps dl_delay_ms "
    "ul_delay_ms slas",
    "core.control.summary:SlaSummary": "direction metric threshold unit target attained windows "
    "unknown summed cells cells_missed",
    # These are stored.
    "interfaces.recording:Header": "format node_id cells slices prbs tick_ms round_ticks "
    "signal_levels",
    "interfaces.sdl.roster:Replica": "format a1_url nodes signal_policies evidence pooled for_gnb",
    "interfaces.sdl.roster:Presence": "session dialled_at_us setup",
    "interfaces.sdl.roster:AppliedPolicies": "revision is_silent control policies pin",
    "xapp.state.policy:PolicyRecord": "format policy notification_destination updated_by "
    "updated_at revision admitted write_id",
    "xapp.storage.model_index:ModelIndex": "format releases activated activated_at",
    "xapp.storage.model_index:Release": "version sha256 published_by published_at metadata",
    "rapp.state.overrides:Overrides": "format cells",
    "rapp.state.overrides:CellOverrides": "mode pinned lowest highest reset_at_us given_at_us",
    "rapp.state.learner:Cursor": "format session sequence mark saves",
    "rapp.storage.state_names:FirstScenario": "format digest",
}
NUMBERED = {
    "core.topology:Direction": "DOWNLINK UPLINK",
    "core.radio.oracle:Scheduler": "ROUND_ROBIN WATER_FILLING PROPORTIONAL_FAIR PROPORTIONAL",
    "core.sla.statements:Metric": "THROUGHPUT DELAY",
    "core.sla.fulfilment:Fulfilment": "MET UNKNOWN AT_RISK VIOLATED",
    "core.slicing.rules:Guard": "OFF MODEL_MISSING OUTPUT_NOT_FINITE UNFAMILIAR_INPUT "
    "TRAILING_ON_SLAS SLICER_FAILED ORACLE_FAILED",
    "core.control.evidence:NotAppliedKind": "PENDING FAILED UNSUPPORTED",
}
OLAS_STATE = (
    "moments mix variance scores origin noise noise_hint drift recent_scores scores_seen "
    "cut_precision cut_moment support judged load"
)
LEARNER_STATE = {
    "conservative": "incumbent cycles gain contrasts slope age periods trial_periods cycle_sums "
    "load mean_load",
    "olas": OLAS_STATE,
    "olas-no-gash": OLAS_STATE,
    "olas-paper": "gram moment rounds shrunk_centre shrunk_shape",
    "ucb": "pulls total",
    "random": "",
    "fixed": "levels",
    "off": "levels",
}
E2_MESSAGES = {
    "NodeMessage": "setup=1 subscription=2 indication=3 outcomes=4",
    "RicMessage": "request_id=1 subscription=2 control=3 signal=4 failure=5 no_control=6",
    "Failure": "cause=1 detail=2",
    "SetupRequest": "version=1 node_id=2 dialled_at_us=3 mcc=4 mnc=5 tac=6 rat=7 cells=8 "
    "slices=9 kbps_per_prb=10 tick_ms=11 round_ticks=12 signal_levels=13 capabilities=14",
    "Capabilities": "measures=1 controls=2 control_period_ticks=3",
    "Cell": "id=1 dl_prbs=2 ul_prbs=3 kbps_per_prb=4",
    "Slice": "name=1 sst=2 sd=3",
    "SubscriptionRequest": "reporting_period_ms=1",
    "SubscriptionResponse": "failure=1",
    "Indication": "tick=1 ue_count=2 ue_id=3 cqi=4 served_kbps=5 buffer_kbit=6 delay_ms=7 "
    "used_prbs=8 levels=9 wanted_kbps=10 offered_kbps=11 scores=12 players=13",
    "Players": "ue_id=1 wanted_kbps=2 offered_kbps=3 score=4",
    "Scores": "round=1 cell=2 value=3",
    "Control": "tick=1 quota_prbs=2 dedicated_prbs=3 max_prbs=4 scheduler=5 max_slice_kbps=6 "
    "max_ue_kbps=7 protected_kbps=8 ue_id=9 ue_prbs=10 shared_prbs=11",
    "NoControl": "tick=1",
    "Signal": "round=1 levels=2 valid_rounds=3 caps=4",
    "Caps": "ue_id=1 max_kbps=2",
    "Outcome": "request_id=1 quota_prbs=2 scheduler=3 levels=4 failure=5 dedicated_prbs=6 "
    "max_prbs=7 max_slice_kbps=8 max_ue_kbps=9",
    "KpmSubscription": "node_id=1 reporting_period_ms=2 per_ue=3",
    "KpmReport": "sequence=1 tick=2 records=3",
    "KpmRecord": "cell_id=1 slice=2 ue_id=3 measurements=4",
    "Measurement": "name=1 unit=2 value=3",
}


def named(path):
    module, name = path.split(":")
    return getattr(importlib.import_module(f"tandem_ric.{module}"), name)


def fields_of(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", None) or kind.model_fields)


@pytest.mark.parametrize(("module", "names"), DOCUMENTED.items())
def test_documented_names_are_defined_in_their_modules(module, names):
    for name in names.split():
        assert named(f"{module}:{name}").__module__ == f"tandem_ric.{module}"


def test_documented_calls_and_attributes():
    def parameters(path):
        return " ".join(inspect.signature(named(path)).parameters)

    assert parameters("core.radio.oracle:allocate") == "scheduler budget_prbs need_prbs links"
    assert parameters("interfaces.e2.node:E2Node") == "address info ran security"
    assert parameters("traces:load_traces").startswith("path columns")
    assert {"need_prbs", "links"} <= set(fields_of(named("core.usage:Usage")))
    assert importlib.util.find_spec("tandem_ric.probe")


@pytest.mark.parametrize(("path", "names"), FIELDS.items())
def test_fields(path, names):
    assert fields_of(named(path)) == names.split()


@pytest.mark.parametrize(("path", "names"), NUMBERED.items())
def test_members_and_their_numbers(path, names):
    assert [(m.value, m.name) for m in named(path)] == list(enumerate(names.split()))


@pytest.mark.parametrize(("message", "fields"), E2_MESSAGES.items())
def test_e2_fields_and_their_numbers(message, fields):
    found = getattr(e2_pb2, message).DESCRIPTOR.fields

    assert set(fields.split()) <= {f"{field.name}={field.number}" for field in found}


@pytest.mark.parametrize(("learner", "keys"), LEARNER_STATE.items())
def test_learner_state(learner, keys):
    state = LEARNERS[learner](SignalSpace(1, 2, 5), np.random.default_rng(0)).state

    assert set(state) == set(keys.split())


def test_slicers_and_policy_types():
    assert set(SLICERS) >= {"duac", "duac-no-guard", "priority", "even", "adaptive", "none"}
    assert set(POLICY_TYPES) >= {
        "ORAN_SliceSLATarget_1.0.0",
        "ORAN_SliceSLATarget_4.0.0",
        "TANDEM_ControlSignal_1.0.0",
        "TANDEM_SliceTailSla_1.0.0",
        "TANDEM_SliceAllocation_1.0.0",
    }


def test_a_models_tensors_features_and_action():
    data = Model.from_bytes(shipped_model()).to_bytes()

    layers = {f"{kind}.{n}" for kind in ("weight", "bias") for n in range(3)}
    assert set(safetensors.numpy.load(data)) == {"feature_range", *layers}
    assert b'{"tandem":"{\\"format_version\\": 1, \\"features\\": ' in data
    assert " ".join(FEATURES) == (
        "is_delay delay_bound target window time_left last_chance lead progress pace base_share "
        "demand_share arrivals channel channel_spread ues weight share_ahead room outbid "
        "cell_share cell_demand"
    )
    assert (MARGIN, BID, SCHEDULERS.start) == (0, 1, 2)


def test_a_checkpoints_keys():
    keys = named("lab.slicing.training.learner:Learner")().state_dict()

    def layers(network, count):
        return {f"{network}.{2 * n}.{kind}" for n in range(count) for kind in ("weight", "bias")}

    actors = layers("actor.network", 3) | layers("policy.network", 3)
    critics = layers("critic", 4) | layers("target_critic", 4)
    assert set(keys) == {"actor.feature_range", "policy.feature_range", *actors, *critics}


def test_a_recordings_arrays(tmp_path):
    assert tandem("simulate", "--ticks", "2", "--record", tmp_path).returncode == 0

    assert " ".join(sorted(read_recording(tmp_path / "default-001")[1])) == (
        "buffer_kbit delay_ms guard levels offered_kbps prbs_per_kbps quota_prbs scheduler score "
        "served_kbps sla_coverage sla_target sla_threshold tick ue_count used_prbs wanted_kbps"
    )


def test_sdl_keys_and_the_schemas_that_openapi_publishes(site):
    xapp = site.xapp().start()
    rapp = site.rapp(xapp, "--signals", "olas").start().wait()
    sdl = open_sdl(site.settings["TANDEM_SDL"], site.folder)
    put(xapp.wait(), TAIL_SLA, tail_sla(minRateKbps=1), "a_b")
    xapp.http.post("/v1/models", content=shipped_model())
    with connected(xapp) as cells:
        eventually(lambda: rapp.http.post("/v1/nodes/test/cells/1/resume").is_success)
        cells.rounds(2)
        state = eventually(lambda: sdl.get_all("tandem_learners").get("state/olas/5/test/1"))
        eventually(lambda: cells.run(1).any() and "test" in sdl.get_all("tandem_kpis"))
        keys = {namespace.value: set(sdl.get_all(namespace)) for namespace in Namespace}

    assert keys["tandem_policies"] == {"journal", "journal/writers", f"policy/{TAIL_SLA}/a%5Fb"}
    assert keys["tandem_models"] == {"index", "journal/writers", "model/1"}
    assert keys["tandem_learners"] >= {"lease/test", "cursor/test", "orders/test"}
    assert len(keys["tandem_roster"]) == 1
    stored = set(safetensors.numpy.load(state))
    assert stored == {*OLAS_STATE.split(), "cell.rounds", "cell.reset_at_us"}
    schemas = {
        name for s in (xapp, rapp) for name in s.json("/openapi.json")["components"]["schemas"]
    }
    assert schemas >= {
        *("DemandReport", "ScoreReport", "SignalView", "Summary", "SliceSummary", "SlaSummary"),
        *("Release", "Version", "Pin", "Range"),
    }
