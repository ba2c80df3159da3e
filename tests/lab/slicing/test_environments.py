import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tandem_ric.errors import InputError
from tandem_ric.lab.slicing.environment import ENVIRONMENT_ID, SlicingVectorEnv
from tandem_ric.lab.slicing.forecaster import ForecastEnv, fit, split_by_time
from tandem_ric.lab.slicing.scope_logs import COLUMNS, read_scenarios
from tandem_ric.scenario.spec import Scenario, SlaSpec, SliceSpec


@pytest.mark.parametrize("scenario", ["five-slices", "bursty"])
def test_the_environment_passes_gymnasiums_checks(scenario, traces):
    check_env(gymnasium.make(ENVIRONMENT_ID, scenario=scenario, traces=traces).unwrapped)


def test_on_the_ocudu_profile_an_uplink_delay_sla_has_no_agent(traces):
    def make(*slas, **settings):
        spec = SliceSpec(name="s", sst=1, application="video", ues=3, slas=list(slas))
        scenario = Scenario(name="cell", slices=[spec])
        return gymnasium.make(ENVIRONMENT_ID, scenario=scenario, traces=traces, **settings)

    delay, rate = SlaSpec(max_delay_ms=50, direction="uplink"), SlaSpec(min_rate_kbps=1000)
    ocudu = make(delay, rate, node_profile="ocudu")

    check_env(ocudu.unwrapped)
    assert (make(delay, rate).action_space.shape[0], ocudu.action_space.shape[0]) == (2, 1)
    with pytest.raises(InputError, match="profile ocudu can take none of its SLAs"):
        make(delay, node_profile="ocudu")


def test_the_vector_form_is_native_and_rewards_kept_slas(traces):
    def total_reward(load):
        cells = gymnasium.make_vec(ENVIRONMENT_ID, 3, traces=traces, loads=(load, load), ticks=30)
        cells.reset(seed=0)
        steps = [cells.step(np.zeros(cells.action_space.shape)) for _ in range(31)]
        assert isinstance(cells, SlicingVectorEnv)
        assert [step[3].all() for step in steps[-3:]] == [False, True, False]
        return sum(step[1] for step in steps)

    assert (total_reward(0.1) == 0).all()
    assert (total_reward(3.0) < 0).all()


@pytest.mark.parametrize("mode", [None, "sync"])
@pytest.mark.parametrize(("limit", "length"), [(5, 5), (1, 1), (20, 8), (-1, 8), (None, 8)])
def test_max_episode_steps_truncates_every_episode_of_every_cell(traces, mode, limit, length):
    settings = {"traces": traces, "ticks": 8, "max_episode_steps": limit}
    cells = gymnasium.make_vec(ENVIRONMENT_ID, 2, mode, **settings)
    cells.reset(seed=0)

    steps = [cells.step(np.zeros(cells.action_space.shape)) for _ in range(2 * length + 1)]

    episode = [[False, False]] * (length - 1) + [[True, True]]
    assert [step[3].tolist() for step in steps] == [*episode, [False, False], *episode]


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_none_is_the_only_render_mode(traces, make):
    assert make(ENVIRONMENT_ID, traces=traces, render_mode=None).render_mode is None
    with pytest.raises(TypeError, match="render_mode must be None, not 'rgb_array'"):
        make(ENVIRONMENT_ID, traces=traces, render_mode="rgb_array")


@pytest.mark.parametrize("setting", ["max_episode_steps", "ticks", "num_envs"])
@pytest.mark.parametrize("count", [0, 2.5])
def test_a_count_that_cannot_be_is_refused(setting, count):
    with pytest.raises(InputError, match=f"{setting} must be a whole number"):
        gymnasium.make_vec(ENVIRONMENT_ID, **{setting: count})


def write_log(path, rows=400):
    """A UE whose rate alternates, so that "next = last" is always wrong by 1 Mbit/s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (f"{1602351505473 + 250 * t},1010,{t % 2},8,2,17,10,0" for t in range(rows))
    path.write_text("\n".join((",".join(("Timestamp", "IMSI", *COLUMNS)), *lines, "")))


def test_the_commag_tree_is_read_by_the_papers_scenarios(tmp_path):
    for folder in (
        "slice_mixed/rome_slow_close",
        "slice_mixed/rome_static_close",
        "slice_traffic/rome_static_far",
        "slice_traffic/rome_slow_close",  # not one of the three
    ):
        station = tmp_path / folder / "tr0/exp1/bs1"
        write_log(station / "slices_bs1/1010_metrics.csv", rows=40)
        (station / "bs1.csv").write_text("time,nof_ue,dl_brate,ul_brate\n1,2,3,4\n")

    found = read_scenarios(tmp_path)

    assert {name: len(logs.series) for name, logs in found.items()} == {
        f"Scenario {n}": 1 for n in (1, 2, 3)
    }


def test_the_real_experiment_is_scenario_1(real_data):
    (name, logs), *others = read_scenarios(real_data / "commag").items()

    assert (name, others, len(logs.traces)) == ("Scenario 1", [], 10)
    assert sum(map(len, logs.series)) == 16_207


def test_the_forecaster_learns_a_pattern_and_refuses_actions_it_never_saw(tmp_path):
    write_log(tmp_path / "ue.csv")
    series = read_scenarios(tmp_path)["SCOPE logs"].series
    forecaster, errors = fit(series, epochs=40, seed=0)
    env = ForecastEnv(forecaster, split_by_time(series)[1], render_mode=None)
    env.reset(seed=0)

    assert errors.persistence == 1
    assert errors.test[-1] < 0.2
    assert [env.step(np.array([8, 2]))[1] for _ in range(2)] == pytest.approx([0, 1], abs=0.3)
    with pytest.raises(InputError, match=r"no \(PRBs, scheduler\) of \(4, 2\)"):
        env.step(np.array([4, 2]))
