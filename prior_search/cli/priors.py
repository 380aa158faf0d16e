"""Commands on a prior: train, compare, generate and inspect."""

from typing import Annotated

import typer

import dagzoo
from dagzoo import load_prior
from dagzoo.core.files import typed_path
from prior_search import comparing, opening
from prior_search.cli import options, summary
from prior_search.cli.options import print_json
from prior_search.cli.outputs import checkpoint_path, inspection_path
from prior_search.progress import plain_console, share_shown
from prior_search.settings.overrides import parse_settings
from prior_search.settings.priors import budget_warnings

app = typer.Typer()

Seed = Annotated[int, typer.Option(min=0, max=2**64 - 1, help="Fixes the tasks.")]
Values = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="PATH=VALUE", help="Change a setting of the prior. May be repeated."
    ),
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
    given = load_prior(prior)
    chosen = opening.study_to_train(study, overrides, given).scaled(budget_scale)
    sized = opening.size_prior(given, chosen, overrides, prior)
    path = checkpoint_path(out)
    setup, *others = chosen.setups()
    if others:
        _warn([f"This trains the first learner, {setup.label}; --set model=NAME picks another."])
    _warn(budget_warnings([sized], setup.training.cells))
    seed = chosen.training_seeds[0] if seed is None else seed

    from prior_search.cli.pretraining import pretrain

    with options.resumable("The same command carries on from the last half minute's state."):
        done = pretrain(sized, setup, seed, generators, path)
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
        typer.Argument(
            metavar="PRIOR PRIOR...",
            help=f"{options.PRIOR_HELP} Or a checkpoint: a .safetensors file, or `pretrained`.",
        ),
    ],
    baseline: Annotated[
        str | None,
        typer.Option(metavar="PRIOR", help="By default `reference` if given, or else the first."),
    ] = None,
    own_sizes: Annotated[
        bool, typer.Option("--own-sizes", help="Let each prior keep the table sizes that it sets.")
    ] = False,
    study: options.BaseStudy = "quick",
    seeds: Annotated[
        int | None,
        typer.Option(min=2, help="Models for each prior. By default, confirmation.seeds."),
    ] = None,
    budget_scale: Annotated[
        list[float] | None,
        typer.Option(
            help="A factor on a trial's budget. Repeat it to get the compute saved. "
            "By default, confirmation.budget_scale."
        ),
    ] = None,
    table: options.Tables = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    settings: options.Settings = None,
    json: options.Json = False,
) -> None:
    """Train on priors at equal sizes and budgets, and judge the best against a baseline."""
    with options.resumable("Nothing was written."):
        compared = comparing.compare_priors(
            priors,
            study,
            baseline=baseline,
            own_sizes=own_sizes,
            seeds=seeds,
            budget_scale=budget_scale,
            workers=workers,
            scheduler=scheduler,
            tables=table or (),
            overrides=parse_settings(settings or ()),
        )
    if json:
        print_json(compared.to_json())
    else:
        summary.print_comparison(plain_console(), compared)


@app.command()
def generate(
    prior: options.PriorName,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many tasks.")],
    out: options.Output,
    seed: Seed = 0,
    workers: options.Workers = None,
    values: Values = None,
    keep_nan: Annotated[
        bool, typer.Option("--keep-nan", help="Leave missing cells as NaN in an HDF5 dump.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Write tasks to a Parquet folder, or to a file that ends in .h5."""
    chosen, path = load_prior(prior, parse_settings(values or ())), typed_path(out)
    _warn(chosen.warnings(count))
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
            keep_nan=keep_nan,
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


def _warn(notes: list[str]) -> None:
    for note in notes:
        plain_console(stderr=True).print(f"Warning: {note}", style="yellow")
