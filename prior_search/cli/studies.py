"""Commands on a study: run, show, ui, report, export, rerun, init and schema."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from prior_search import api, opening
from prior_search.cli import options, summary
from prior_search.cli.options import print_json
from prior_search.cli.outputs import export_path, writable
from prior_search.progress import plain_console
from prior_search.record.files import write_text
from prior_search.record.folder import StudyFolder
from prior_search.record.marks import marked
from prior_search.settings.overrides import parse_settings
from prior_search.settings.schema import prior_schema, study_schema
from prior_search.settings.template import to_yaml

TOP = 10

app = typer.Typer()


@app.command()
def run(
    study: options.StudyName,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="The study folder. By default, runs/NAME."),
    ] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="Trials in all, old and new.")] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    table: options.Tables = None,
    settings: options.Settings = None,
    json: options.Json = False,
) -> None:
    """Run a study, or carry on with it."""
    with options.resumable("Finished trials are kept, and the same command carries on."):
        ranking = api.run_study(
            study,
            out,
            trials=trials,
            workers=workers,
            scheduler=scheduler,
            tables=table or (),
            overrides=parse_settings(settings or ()),
        )
    if json:
        print_json(ranking.to_json())
    else:
        console = plain_console()
        console.print()
        summary.print_ranking(console, ranking, TOP)
        summary.print_next_commands(console, ranking)
        summary.print_verdict(console, ranking)


@app.command()
def show(
    folder: options.Folder,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="objective.KEY=VALUE", help="Rank under other weights."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Trials to list; JSON has them all.")] = TOP,
    json: options.Json = False,
) -> None:
    """Rank a study's trials, and show the winner's prior."""
    ranking = api.show_study(folder, parse_settings(settings or ()))
    if json:
        print_json(ranking.to_json())
    else:
        console = plain_console()
        summary.print_ranking(console, ranking, top)
        summary.print_changes(console, ranking)
        summary.print_verdict(console, ranking)


@app.command()
def ui(
    folder: options.Folder,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default 5000, or any free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Browse a study's trials in MLflow."""
    stored = StudyFolder(folder)
    study = stored.read_study()

    from prior_search.tracking.ui import serve

    with suppress(KeyboardInterrupt):
        serve(stored, study, port, browser, plain_console().print)


@app.command()
def report(folder: options.Folder, json: options.Json = False) -> None:
    """Write a study's report.html, one page that needs no network."""
    path = api.write_report(folder)
    for note in StudyFolder(folder).kept():
        plain_console(stderr=True).print(note)
    if json:
        print_json({"path": str(path.resolve())})
    else:
        print(f"Wrote {path}.")


@app.command()
def export(
    folder: options.Folder,
    trial: options.TrialNumber = None,
    out: options.TextOutput = None,
    sizes: Annotated[bool, typer.Option(help="Keep the table sizes that it trained on.")] = True,
    json: options.Json = False,
) -> None:
    """Write a trial's prior as a file."""
    stored = StudyFolder(folder)
    number = stored.choose(trial).number
    prior = stored.read_prior(number)
    text = marked(prior.to_yaml(sizes=sizes), "prior")
    if out:
        write_text(export_path(out, stored), text)
    if json:
        print_json({"number": number, "prior": prior.settings(sizes=sizes)})
    else:
        print(f"Wrote the prior of trial {number} to {out}." if out else text.rstrip())


@app.command()
def rerun(
    folder: options.Folder,
    trial: options.TrialNumber = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Train a trial again: the same prior and seeds give the same J."""
    with plain_console(stderr=True).status("Training"):
        recorded, again = api.rerun_trial(folder, trial, workers=workers, scheduler=scheduler)
    if json:
        now, then = summary.reproduced(again), summary.reproduced(recorded)
        found = {"number": again.number, "state": again.state, "reason": again.reason}
        print_json(found | now | {"recorded": then, "identical": now == then})
    else:
        summary.print_rerun(plain_console(), recorded, again)


@app.command()
def init(study: options.StudyName = "quick", out: options.TextOutput = None) -> None:
    """Write a study file to edit, with every key and its meaning."""
    text = to_yaml(opening.open_study(study, {"name": out.stem} if out and out.stem else None))
    if out is None:
        print(text, end="")
    else:
        # The file that is there may hold the user's edits.
        write_text(
            writable(out, lambda path: path.read_bytes() == text.encode(), "this study"), text
        )
        print(f"Wrote {out}. Edit it, then: {summary.command('run', str(out))}")


@app.command()
def schema(kind: Annotated[Literal["prior", "study"], typer.Argument()]) -> None:
    """Print the JSON Schema of a prior file or a study file."""
    print_json(prior_schema() if kind == "prior" else study_schema())
