"""`tandem simulate`: the loop in one process."""

from typing import Annotated

import typer

from tandem_ric.cli import options

# Between steps of the progress bar, each of which costs a few percent of a tick. Chosen.
_PROGRESS_TICKS = 20


def simulate(
    scenario: options.ScenarioName = "default",
    traces: options.Traces = None,
    columns: options.Columns = None,
    ticks: Annotated[int, typer.Option(min=1, max=10**12, help="How long to run.")] = 5000,
    load: options.Load = None,
    node_profile: options.NodeProfile = "full",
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

    from tandem_ric.cli import choices
    from tandem_ric.cli.results import heading, print_results
    from tandem_ric.core.control.summary import summarise
    from tandem_ric.interfaces.recording import recorded
    from tandem_ric.lab.experiment import Candidate, Experiment
    from tandem_ric.scenario.spec import load_scenario
    from tandem_ric.scenario.unsupported import notice, with_unsupported_as_unknown

    spec = load_scenario(scenario).at_load(load).with_profile(node_profile)
    signals = choices.signals_for(spec, slicer, signals)
    choices.check_oracle(spec, oracle)
    make_learner, make_slicer = choices.learner_named(signals), choices.slicer_named(slicer)
    rule, actor = choices.oracle_named(oracle), choices.load_model(model)
    logs = options.read_traces(traces, seed, columns)
    candidate = Candidate(lambda: make_slicer(actor), make_learner, rule)
    simulation = Experiment(spec, logs.traces, seed, ticks).start(candidate)
    simulation.world.check_slas()

    metadata, console = simulation.world.metadata(logs), Console(stderr=True)
    if not as_json:
        Console().print(heading(metadata))
    for sla in metadata.get("unsupported_slas", ()):
        typer.echo(notice(sla), err=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with recorded(simulation.controller, record) as recording, progress:
        task = progress.add_task("simulating", total=ticks)
        observers = [lambda _: recording.after_tick()] if recording else []
        for done in range(0, ticks, _PROGRESS_TICKS):
            simulation.run(min(_PROGRESS_TICKS, ticks - done), *observers)
            progress.advance(task, _PROGRESS_TICKS)
    if recording:
        typer.echo(f"recorded in {recording.folder}", err=True)
    settings = {"signals": signals, "slicer": slicer, "seed": seed}
    results = metadata | settings | asdict(summarise(simulation.controller))
    results |= simulation.world.ground_truth()
    print_results(with_unsupported_as_unknown(results), as_json)
