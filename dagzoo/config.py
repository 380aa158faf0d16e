"""Strict settings: the base of every block, safe YAML, and errors that name the cause."""

import difflib
import re
import reprlib
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000

Model = TypeVar("Model", bound=BaseModel)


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


class _Loader(yaml.SafeLoader):
    """Bounds nesting and the size after aliases expand, and refuses a repeated key."""

    def __init__(self, stream: str | bytes) -> None:
        super().__init__(stream)
        self.depth = 0
        self.values = 0
        self.sizes: dict[int, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        mark = self.get_mark()
        alias = self.check_event(yaml.AliasEvent)
        before = self.values
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(None, None, f"nested over {MAX_DEPTH} deep", mark)
        node = super().compose_node(parent, index)
        assert node is not None
        self.depth -= 1
        # An alias of an unfinished node contains itself.
        self.values += self.sizes.get(id(node), MAX_VALUES) if alias else 1
        self.sizes[id(node)] = self.values - before
        if self.values > MAX_VALUES:
            raise yaml.MarkedYAMLError(None, None, f"more than {MAX_VALUES:,} values", mark)
        if isinstance(node, yaml.MappingNode) and not alias:
            _refuse_repeated_keys(node)
        return node


def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                problem = f"the key {key.value!r} is given twice"
                raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
            seen.add(key.value)


# PyYAML follows YAML 1.1, which reads 1e-3 as text, 010 as eight and 1:30 as ninety.
_INT, _FLOAT = "tag:yaml.org,2002:int", "tag:yaml.org,2002:float"
_Loader.yaml_implicit_resolvers = {
    first: [(tag, form) for tag, form in forms if not tag.endswith(("int", "float", "timestamp"))]
    for first, forms in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _tag, _form in [
    (_INT, r"[-+]?\d+(_\d+)*$"),
    (_FLOAT, r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?$|[-+]?\.(?i:inf)$|\.(?i:nan)$"),
]:
    _Loader.add_implicit_resolver(_tag, re.compile(_form), list("-+.0123456789"))
_Loader.add_constructor(_INT, lambda _, node: int(node.value))


def parse_yaml(text: str | bytes, source: str = "YAML") -> object:
    """The one document in `text`, as plain data."""
    if len(text) > MAX_BYTES:
        raise ConfigError(f"{source} is larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        hint = ""
        if isinstance(error, yaml.scanner.ScannerError):
            hint = " Indent, and follow each colon, with plain spaces: no tabs or no-break spaces."
        raise ConfigError(f"{source}{line}: {problem}.{hint}") from None
    except yaml.YAMLError as error:
        problem = str(error).splitlines()[0]
        raise ConfigError(f"{source} is not UTF-8 text ({problem}).") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:  # as in `!!int x`
        raise ConfigError(f"{source} holds a value that cannot be read: {error}.") from None


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    try:
        with Path(path).open("rb") as file:
            data = parse_yaml(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    if data is None:  # as a failed export leaves it; the defaults would pass for its content
        raise ConfigError(f"{path} is empty.")
    if not isinstance(data, dict):
        raise ConfigError(f"{path} must hold `key: value` lines, not {brief(data)}.")
    return data


def validate(model_cls: type[Model], data: object, source: str) -> Model:
    """`data` as a model, or a ConfigError with each dotted key, its value and the nearest name."""
    try:
        return model_cls.model_validate(data)
    except ValidationError as error:
        faults = [_explain(model_cls, fault) for fault in error.errors()[:10]]
        raise ConfigError("\n".join(f"{source}: {fault}" for fault in faults)) from None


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
