"""The command line. Slow imports stay inside the commands, so that help and errors come at once."""

import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from dagzoo.core.settings import ConfigError
from prior_search.cli import priors, studies

app = typer.Typer(
    help="Search the synthetic prior that a tabular in-context classifier is trained on.\n\n"
    "Start with: prior-search run quick",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(studies.app)
app.add_typer(priors.app)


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
    # Study files and JSON are UTF-8 wherever they are sent.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="prior-search")
    except (ConfigError, OSError) as error:
        sys.exit(f"Error: {error}")
