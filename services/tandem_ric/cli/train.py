"""`tandem train`: learn a slice model."""

from pathlib import Path
from typing import Annotated

import typer

from tandem_ric.cli.options import Columns, NodeProfile, Seed, Traces, read_traces, require_extra


def train(
    scenario: Annotated[
        str | None,
        typer.Argument(
            metavar="[SCENARIO]",
            help="A TOML file or a built-in name. Without it, every episode draws a random one.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the model goes.")] = Path("duac.safetensors"),
    traces: Traces = None,
    columns: Columns = None,
    node_profile: NodeProfile = "full",
    episodes: Annotated[int, typer.Option(min=1, help="Each is 100 ticks of 32 cells.")] = 2000,
    seed: Seed = 0,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune a model file, or `shipped`."),
    ] = None,
    utility: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SLICE=]NAME",
            help="probability (the default), log-surplus, root-surplus, mean, quantile, cvar, "
            "prospect, alpha-fair-A, or module:object. Repeat it to give slices their own.",
        ),
    ] = None,
) -> None:
    """Train a slice model. After an interrupt, the same command goes on from a checkpoint."""
    require_extra("train")
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from tandem_ric.lab.slicing.training.job import Request, TrainingJob
    from tandem_ric.scenario.node_profiles import FULL
    from tandem_ric.scenario.unsupported import notice

    request = Request(
        scenario, traces, episodes, seed, start, utility or (), columns or (), node_profile
    )
    trace_set = read_traces(traces, seed, columns)
    job = TrainingJob(request, trace_set, out)
    console, trainer = Console(stderr=True, markup=False, highlight=False), job.trainer
    resumed = f", resuming after episode {trainer.episodes}" if trainer.episodes else ""
    profile = f", with node profile {node_profile}" * (node_profile != FULL)
    console.print(f"Training on {trace_set.source} traces{profile}{resumed}", soft_wrap=True)
    for sentence in ("Each episode's traffic is scaled to its load.", *trace_set.assumptions):
        console.print(f"  {sentence}", soft_wrap=True)
    for sla in job.unsupported_slas():
        console.print(notice(sla), soft_wrap=True)
    fields = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*fields, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=episodes, completed=trainer.episodes)

        def report(loss: float) -> None:
            bar.update(task, advance=1, description=f"critic's loss {loss:.3f}")
            if bar.disable and trainer.episodes % max(1, episodes // 20) == 0:
                console.print(f"episode {trainer.episodes} of {episodes}: critic's loss {loss:.3f}")

        try:
            evaluation = job.run(report).metadata["evaluation"]
        except KeyboardInterrupt:
            console.print("Interrupted. The same command goes on from the last checkpoint.")
            raise typer.Exit(130) from None

    shortfall = evaluation["mean_shortfall"]
    tested_on = "held-out traces" if evaluation["held_out_traces"] else "the traces it trained on"
    typer.echo(
        f"Wrote {out}. Mean SLA shortfall on {tested_on}: {shortfall['model']:.3f}, "
        f"against {shortfall['priority_rule']:.3f} for the priority rule."
    )
