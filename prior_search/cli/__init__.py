"""The command line. Slow imports stay inside the commands, so that help and errors come at once."""

import os
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from dagzoo.core.settings import ConfigError
from prior_search.cli import predictions, priors, studies

app = typer.Typer(
    help="Search the synthetic prior that a tabular in-context model is trained on.\n\n"
    "Start with: prior-search run quick",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(studies.app)
app.add_typer(priors.app)
app.add_typer(predictions.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("prior-search"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run a command. A fault that the user can mend is one message, with no traceback."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _open_closed_streams()
    # Study files and JSON are UTF-8 wherever they are sent.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="prior-search")
        finally:
            _flush()
    except BrokenPipeError:  # the reader has all that it wants, as `head` does
        sys.exit(1)
    except (ConfigError, OSError) as error:
        sys.exit(f"Error: {error}")


def _open_closed_streams() -> None:
    """Else the next file that is opened takes a stream's number, and gets what is printed."""
    for name, mode in [("stdin", "r"), ("stdout", "w"), ("stderr", "w")]:
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))


def _flush() -> None:
    """Python would do so as it exits, too late for a failure to become a message."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
