"""Arguments and behaviour that several commands share."""

import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from dagzoo.sources.loading import shipped_priors
from prior_search.settings.loading import SHIPPED

GRACE_SECONDS = 5
INTERRUPTED = 130

STUDY_HELP = f"A shipped study ({', '.join(SHIPPED)}), a YAML file or a study folder."
PRIOR_HELP = f"A shipped prior ({', '.join(shipped_priors())}), a YAML file or stored tasks."

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help=STUDY_HELP)]
PriorName = Annotated[str, typer.Argument(metavar="PRIOR", help=PRIOR_HELP)]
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
Tables = Annotated[
    list[str] | None,
    typer.Option(
        "--table", metavar="FILE:TARGET", help="Score on your own table. May be repeated."
    ),
]
BaseStudy = Annotated[
    str, typer.Option("--study", metavar="STUDY", help=f"Gives the model and budget. {STUDY_HELP}")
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
    """Answer Ctrl-C and SIGTERM with what was kept, and end soon whatever was running.

    A library may swallow the interrupt, or hang as it closes. The work is safe from a kill at any
    moment, so after a few seconds the process just ends.
    """
    interrupted = threading.Event()

    def interrupt(*_: object) -> None:
        if not interrupted.is_set():
            interrupted.set()
            sys.unraisablehook = lambda _: None  # else one that lands in a finaliser is printed
            logging.disable()  # and SQLAlchemy logs one that lands as it closes a connection
            os.write(2, f"\nStopping. {message}\n".encode())  # print is not safe in a handler
        raise KeyboardInterrupt

    def insist() -> None:
        interrupted.wait()
        time.sleep(GRACE_SECONDS)
        if os.isatty(2):
            os.write(2, b"\x1b[?25h\n")  # the progress bar hid the cursor
        os._exit(INTERRUPTED)

    threading.Thread(target=insist, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    try:
        yield
    except BaseException:
        # An interrupt can surface as any error, such as a failed import.
        if interrupted.is_set():
            raise typer.Exit(INTERRUPTED) from None
        raise
