"""The command that uses a model: predict."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer

from dagzoo.core.files import atomic_write, typed_path
from dagzoo.task import Kind
from prior_search.cli import options
from prior_search.cli.outputs import writable
from prior_search.progress import plain_console

app = typer.Typer()


@app.command()
def predict(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The rows to predict.")],
    train: Annotated[str, typer.Option(metavar="FILE:TARGET", help="The rows to learn from.")],
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="CHECKPOINT", help="One that `train` wrote; by default, a shipped one."
        ),
    ] = None,
    task: Annotated[
        Kind | None, typer.Option(help="By default the model's, or else what the target holds.")
    ] = None,
    quantile: Annotated[
        list[float] | None,
        typer.Option(help="A level for a numeric target. By default, 0.05, 0.5 and 0.95."),
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None,
        typer.Option(help="The decimal mark, where 1,234 could be either."),
    ] = None,
    out: options.TextOutput = None,
) -> None:
    """Predict a file's rows from labelled ones, with probabilities or quantiles."""
    levels = quantile or [0.05, 0.5, 0.95]
    if not all(0 < level < 1 for level in levels):
        raise typer.BadParameter("give levels above 0 and below 1", param_hint="--quantile")
    if out and out.suffix.lower() not in (".csv", ".parquet"):
        raise typer.BadParameter("give a name that ends in .csv or .parquet", param_hint="--out")

    from prior_search.prediction import as_csv, predict_file

    say = plain_console(stderr=True).print
    with warnings.catch_warnings(record=True) as notes:
        found = predict_file(train, file, model and typed_path(model), task, levels, decimal, say)
    for note in notes:
        say(str(note.message))
    data = found.to_parquet() if out and out.suffix.lower() == ".parquet" else as_csv(found)
    if out is None:
        sys.stdout.buffer.write(data)
        return
    # The file that is there may hold the user's notes.
    path = writable(out, lambda path: path.read_bytes() == data, "these predictions")
    with atomic_write(path) as draft:
        draft.write_bytes(data)
    print(f"Wrote {len(found):,} predictions to {out}.")
