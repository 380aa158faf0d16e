"""Commands on a prior: train, compare, generate and inspect."""

from typing import Annotated

import typer

import dagzoo
from dagzoo.core.files import typed_path
from prior_search import api
from prior_search.cli import options, summary
from prior_search.cli.options import print_json
from prior_search.cli.outputs import checkpoint_path, inspection_path
from prior_search.progress import plain_console, share_shown
from prior_search.settings.loading import load_prior, load_study, parse_settings, size_prior

app = typer.Typer()

Seed = Annotated[int, typer.Option(min=0, max=2**64 - 1, help="Fixes the tasks.")]
Values = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="Change a field of φ. May be repeated."),
]


@app.command()
def train(
    prior: options.PriorName,
    out: options.Output,
    study: options.BaseStudy = "quick",
    budget_scale: Annotated[float, typer.Option(help="A factor on a trial's budget.")] = 1.0,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**63 - 1, help="By default, the study's first.")
    ] = None,
    generators: Annotated[
        int | None,
        typer.Option(min=0, help="Processes that generate tasks. By default, the spare cores."),
    ] = None,
    settings: options.Settings = None,
    json: options.Json = False,
) -> None:
    """Train a model on a fixed prior, and write its checkpoint."""
    overrides = parse_settings(settings or ())
    chosen = load_study(study, overrides).scaled(budget_scale)
    sized = size_prior(load_prior(prior), chosen, overrides, prior)
    path = checkpoint_path(out)
    seed = chosen.training_seeds[0] if seed is None else seed

    from prior_search.cli.pretraining import pretrain

    with options.resumable("The same command carries on from the last half minute's state."):
        done = pretrain(sized, chosen, seed, generators, path)
    if json:
        print_json(done)
    else:
        print(
            f"Wrote {out}: {done['steps']:,} steps on {done['cells']:,} cells, "
            f"ending at a loss of {done['loss']:.3f}."
        )


@app.command()
def compare(
    priors: Annotated[
        list[str],
        typer.Argument(metavar="PRIOR PRIOR...", help="`reference`, `tuned` or YAML files."),
    ],
    study: options.BaseStudy = "quick",
    seeds: Annotated[
        int | None,
        typer.Option(min=2, help="Models for each prior. By default, confirmation.seeds."),
    ] = None,
    budget_scale: Annotated[
        float | None,
        typer.Option(help="A factor on a trial's budget. By default, confirmation.budget_scale."),
    ] = None,
    table: options.Tables = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    settings: options.Settings = None,
    json: options.Json = False,
) -> None:
    """Judge priors on the test tables, against `reference` or else the first."""
    with options.resumable("Nothing was written."):
        contest = api.compare_priors(
            priors,
            study,
            seeds=seeds,
            budget_scale=budget_scale,
            workers=workers,
            scheduler=scheduler,
            tables=table or (),
            overrides=parse_settings(settings or ()),
        )
    if json:
        print_json(contest.to_json())
    else:
        summary.print_contest(plain_console(), contest)


@app.command()
def generate(
    prior: options.PriorName,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many tasks.")],
    out: options.Output,
    seed: Seed = 0,
    workers: options.Workers = None,
    values: Values = None,
    json: options.Json = False,
) -> None:
    """Write tasks to a Parquet folder, or to a file that ends in .h5."""
    chosen, path = load_prior(prior, parse_settings(values or ())), typed_path(out)
    with (
        options.resumable("No tasks were written."),
        share_shown(plain_console(stderr=True)) as show,
    ):
        dagzoo.write_tasks(
            chosen,
            count,
            seed,
            path,
            workers,
            on_progress=lambda done: show(done / count, f"{done:,}/{count:,} tasks"),
        )
    if json:
        print_json({"path": str(path.resolve()), "tasks": count, "seed": seed})
    else:
        print(f"Wrote {count:,} tasks to {out}.")


@app.command()
def inspect(
    prior: options.PriorName, out: options.Output, seed: Seed = 0, values: Values = None
) -> None:
    """Draw a prior's tasks and statistics as an HTML page."""
    chosen = load_prior(prior, parse_settings(values or ()))
    path = inspection_path(out)

    from prior_search.inspection import write_inspection

    with plain_console(stderr=True).status("Drawing"):
        write_inspection(chosen, path, prior, seed)
    print(f"Wrote {out}.")
