"""Strict settings: the base of every block, and errors that name the cause."""

import difflib
import re
import reprlib
import typing
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails


class ConfigError(ValueError):
    """A fault that the user can mend; its message names the cause."""


class Block(BaseModel):
    """Frozen settings that refuse unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _before_password(text: str) -> str:
    """The rest of a URL may hold one."""
    return re.sub(r"(?s)(://|:\S*@).*", "://...", text[:1000])


class _Brief(reprlib.Repr):
    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(_before_password(x), level)


# A user's value as an error quotes it.
brief = _Brief().repr


def validate[Model: BaseModel](
    model_cls: type[Model], data: object, source: str, context: object = None
) -> Model:
    """`data` as a model, or a ConfigError with each dotted key, its value and the nearest name."""
    try:
        return model_cls.model_validate(data, context=context)
    except ValidationError as error:
        faults = [_explain(model_cls, fault) for fault in error.errors()[:10]]
        raise ConfigError(
            "\n".join(f"{source}: {fault}".removeprefix(": ") for fault in faults)
        ) from None


def nearest(name: object, names: Sequence[str]) -> str:
    """The name that a misspelt one most resembles."""
    folded = {known.casefold(): known for known in names}
    return folded[difflib.get_close_matches(str(name)[:200].casefold(), folded, n=1, cutoff=0)[0]]


def field_paths(model_cls: type[BaseModel]) -> Iterator[str]:
    """The dotted path of every field that is not itself a block."""
    for name, field in model_cls.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from (f"{name}.{path}" for path in field_paths(field.annotation))
        else:
            yield name


def _explain(model_cls: type[BaseModel], fault: ErrorDetails) -> str:
    key = _before_password(".".join(map(str, fault["loc"])))
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "missing":
        return f"{key} is missing."
    if fault["type"] == "extra_forbidden":
        message = f"unknown key. Did you mean {_nearest_key(model_cls, fault['loc'])}?"
    elif fault["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", message)
        message += f". Did you mean {nearest(fault['input'], choices)}?" if choices else "."
    else:
        message += "" if message.endswith("?") else "."
    return f"{key} = {brief(fault['input'])}: {message}" if key else message


def _nearest_key(model_cls: type[BaseModel], location: tuple[int | str, ...]) -> str:
    *parents, name = map(str, location)
    for path in field_paths(model_cls):  # the right name in the wrong block
        if f".{path}".endswith(f".{name}"):
            return path
    for part in parents:
        if part in model_cls.model_fields:
            model_cls = next(_models(model_cls.model_fields[part].annotation), model_cls)
    names = [field.alias or key for key, field in model_cls.model_fields.items()]
    return ".".join([*parents, nearest(name, names)])


def _models(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models(argument)
