"""Arguments and behaviour that several commands share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from prior_search.loading import SHIPPED

STUDY_HELP = f"A shipped study ({', '.join(SHIPPED)}), a YAML file or a study folder."

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help=STUDY_HELP)]
PriorName = Annotated[str, typer.Argument(metavar="PRIOR", help="`reference` or a YAML file.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]
TrialNumber = Annotated[int | None, typer.Option(min=0, help="By default, the winner.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Processes to use. By default, one for each core.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the study. May be repeated."),
]
Output = Annotated[Path, typer.Option("--out", "-o", metavar="PATH", help="Where to write.")]
TextOutput = Annotated[
    Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default, standard output.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


@contextmanager
def resumable(message: str) -> Iterator[None]:
    """Answer Ctrl-C and SIGTERM with what was kept."""
    try:
        yield
    except KeyboardInterrupt:
        print(f"\nStopped. {message}", file=sys.stderr)
        raise typer.Exit(130) from None
