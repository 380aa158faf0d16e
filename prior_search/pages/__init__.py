"""What the HTML pages share: one frame and style, and one way to write a value or a file.

A page is HTML and SVG alone. It has no script, so it reads the same in a frame and on paper.
"""

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from dagzoo import ConfigError
from dagzoo.core.files import atomic_write
from prior_search.record.marks import Kind, marked


def write_page(path: Path, kind: Kind, template: str, **values: object) -> None:
    """Fill in a template of this package, and write the whole page or none of it."""
    page = marked(_environment().get_template(template).render(values), kind)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("prior_search", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["setting"] = setting
    return environment


def setting(value: object) -> str:
    """A setting of a prior, in few characters."""
    if isinstance(value, list | tuple):
        return " to ".join(map(setting, value))
    if isinstance(value, float):
        return f"{float(f'{value:.3g}'):g}"
    return "no limit" if value is None else str(value)
