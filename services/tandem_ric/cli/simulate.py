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

    from rich.console import Console
    from rich.progress import Progress

    from tandem_ric.cli.choices import learner_named, load_model, oracle_named, slicer_named
    from tandem_ric.cli.results import heading, print_results
    from tandem_ric.core.control.summary import summarise
    from tandem_ric.interfaces.recording import recorded
    from tandem_ric.lab.experiment import Candidate, Experiment
    from tandem_ric.scenario.spec import load_scenario

    signals = options.learner_name(slicer, signals)
    make_learner, make_slicer = learner_named(signals), slicer_named(slicer)
    spec, rule = load_scenario(scenario).at_load(load), oracle_named(oracle)
    actor, logs = load_model(model), options.read_traces(traces, seed, columns)
    candidate = Candidate(lambda: make_slicer(actor), make_learner, rule)
    simulation = Experiment(spec, logs.traces, seed, ticks).start(candidate)
    simulation.world.check_slas()

    metadata, console = simulation.world.metadata(logs.source), Console(stderr=True)
    if not as_json:
        Console().print(heading(metadata))
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with recorded(simulation.controller, record) as recording, progress:
        task = progress.add_task("simulating", total=ticks)
        observers = [lambda _: recording.after_tick()] if recording else []
        simulation.run(ticks, *observers, lambda _: progress.advance(task))
    if recording:
        typer.echo(f"recorded in {recording.folder}", err=True)
    settings = {"signals": signals, "slicer": slicer, "seed": seed}
    print_results(metadata | settings | asdict(summarise(simulation.controller)), as_json)
