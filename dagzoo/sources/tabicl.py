"""TabICL's priors, drawn by the tabicl package itself."""

import dataclasses
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from dagzoo.core.settings import ConfigError, nearest
from dagzoo.sources.base import PriorError, TaskShape
from dagzoo.sources.generator import Generator
from dagzoo.task import Kind, Task

INSTALL = 'Install it with: pip install ".[tabicl]", in a clone of prior-search.'


class TabICL(Generator):
    """Tasks from the tabicl package. `options` are the fields of its PriorConfig."""

    tabicl: Literal["graph_scm", "mlp_scm"] = Field(description="TabICLv2's prior, or the first's.")
    classes: int = Field(10, ge=2, le=100, description="The most classes of a task.")

    @property
    def title(self) -> str:
        return f"TabICL's {self.tabicl}"

    @property
    def most_classes(self) -> int:
        return self.classes

    def with_kind(self, kind: Kind) -> Self:
        return self if kind == self.kind else self.model_copy(update={"kind": kind})

    def check(self) -> None:
        names = [field.name for field in dataclasses.fields(_module("_dataset").PriorConfig)]
        for name in self.options.keys() - names:
            raise ConfigError(
                f"options.{name}: TabICL has no such option. Did you mean {nearest(name, names)}?"
            )

    def inputs(self) -> dict[str, str]:
        self.check()
        return {"tabicl": version("tabicl")}

    def make(self, rng: np.random.Generator, shape: TaskShape, origin: str) -> Task:
        (train, test, columns), package = shape, _module("_dataset")
        dataset = package.PriorDataset(
            prior_type=self.tabicl,
            regression=self.kind == "regression",
            batch_size=1,
            min_features=columns,
            max_features=columns,
            max_classes=min(self.classes, train, test),  # it wants each class on both sides
            max_seq_len=train + test,
            min_train_size=train,
            max_train_size=train + 1,
            config=package.PriorConfig(**self.options),
            n_jobs=1,
        )
        try:
            with warnings.catch_warnings(action="ignore"), _watched() as categorical:
                tables, labels, widths, *_ = dataset.get_batch()
        except (ValueError, TypeError, AssertionError) as error:
            raise PriorError(f"{origin}: it raised {type(error).__name__}: {error}") from error
        x, y = tables[0, :, : widths[0]].numpy(), labels[0].numpy()
        types = tuple("cat" if _key(column) in categorical else "num" for column in x.T)
        return Task(x[:train], y[:train], x[train:], y[train:], types)


def _module(name: str) -> Any:
    try:
        return import_module(f"tabicl.prior.{name}")
    except ImportError as error:
        raise ConfigError(f"This prior needs the tabicl package ({error}). {INSTALL}") from None


def _key(column: Any) -> bytes:
    """The same in any order of the rows."""
    return bytes(np.sort(column).tobytes())


@contextmanager
def _watched() -> Iterator[set[bytes]]:
    """The columns that the package makes as categories, which it does not report.

    It goes on to scale, shuffle and drop columns. So each is known by its values once scaled, and
    nothing that the package draws or returns is changed.
    """
    from unittest.mock import patch

    graph, network, base = map(_module, ["_graph_scm", "_reg2cls", "graph_lib._base"])
    join, cut, scale = (
        base.Dataset.get_concat_tensors,
        network.Reg2Cls._num2cat,
        network.standard_scaling,
    )
    no_limits = SimpleNamespace(threadpool_limits=lambda **_: nullcontext())
    keys: set[bytes] = set()
    waiting: list[int] = []

    def joined(dataset: Any) -> Any:
        tensors = join(dataset)
        waiting[:] = range(tensors["x_cat"].shape[1] if "x_cat" in tensors else 0)
        return tensors

    def categorised(converter: Any, x: Any) -> Any:
        before = x.clone()
        x = cut(converter, x)
        waiting[:] = ((x != before) & ~x.isnan()).any(0).nonzero().ravel().tolist()
        return x

    def scaled(x: Any) -> Any:
        x = scale(x)
        keys.update(_key(x[:, column].numpy()) for column in waiting)
        waiting.clear()
        return x

    with (
        patch.object(base.Dataset, "get_concat_tensors", joined),
        patch.object(network.Reg2Cls, "_num2cat", categorised),
        patch.object(network, "standard_scaling", scaled),
        patch.object(graph, "standard_scaling", scaled),
        # It loops over a set of names, whose order differs from one process to the next.
        patch.object(_module("graph_lib._dataset"), "set", dict.fromkeys, create=True),
        # It would search for numerical libraries at every task, and they are limited already.
        patch.object(_module("_dataset"), "threadpoolctl", no_limits),
    ):
        yield keys
