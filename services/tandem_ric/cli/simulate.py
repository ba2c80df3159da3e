"""`tandem simulate`: the loop in one process."""

from typing import Annotated

import typer

from tandem_ric.cli import options


def simulate(
    scenario: options.ScenarioName = "default",
    traces: options.Traces = None,
    columns: options.Columns = None,
    ticks: Annotated[int, typer.Option(min=1, max=10**12, help="How long to run.")] = 5000,
    load: options.Load = None,
    signals: options.Signals = None,
    slicer: options.SlicerName = "duac",
    oracle: options.OracleName = "built-in",
    model: options.ModelFile = None,
    record: options.Record = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Run the loop in one process, as fast as it goes and the same every time."""
    from dataclasses import asdict

    import numpy as np
    from rich.console import Console
    from rich.progress import track

    from tandem_ric.cli.choices import learner_named, model_at, oracle_named, slicer_named
    from tandem_ric.cli.results import heading, print_results
    from tandem_ric.core.control.summary import summarise
    from tandem_ric.core.signals.rounds import signal_space
    from tandem_ric.interfaces.recording import recorded
    from tandem_ric.lab.simulation import Simulation
    from tandem_ric.scenario.spec import load_scenario
    from tandem_ric.scenario.world import World

    signals = options.signals_beside(slicer, signals)
    make_learner, make_slicer = learner_named(signals), slicer_named(slicer)
    spec, rule = load_scenario(scenario).at_load(load), oracle_named(oracle)
    actor, logs = model_at(model), options.read_traces(traces, seed, columns)
    world = World(spec, logs.traces, seed, ticks)
    world.check_slas()
    learner = make_learner(signal_space(world.node), np.random.default_rng(seed))
    simulation = Simulation(world, learner, make_slicer(actor), rule)

    facts, console = world.facts(logs.source), Console(stderr=True)
    if not as_json:
        Console().print(heading(facts))
    hidden = not console.is_terminal
    with recorded(simulation.controller, record) as recording:
        for _ in track(range(ticks), "simulating", console=console, transient=True, disable=hidden):
            simulation.tick()
            if recording:
                recording.after_tick()
    if recording:
        typer.echo(f"recorded in {recording.folder}", err=True)
    settings = {"signals": signals, "slicer": slicer, "seed": seed}
    print_results(facts | settings | asdict(summarise(simulation.controller)), as_json)
