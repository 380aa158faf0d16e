"""YAML as people write it, read safely and within limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from dagzoo.core.settings import ConfigError, brief

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000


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
