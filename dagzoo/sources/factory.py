"""A user's own generator: make_task(rng, train_rows, test_rows, features, **options) -> Task."""

import inspect
import traceback
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError, nearest
from dagzoo.sources.base import LOCATION, PriorError, TaskShape
from dagzoo.sources.generator import Generator
from dagzoo.sources.importing import Imported, import_from, is_in
from dagzoo.sources.reading import Reading

CALL = "(rng, train_rows, test_rows, features, **options)"


class Factory(Generator):
    """Tasks from a function of your own."""

    factory: str = Field(description="`module:function` that makes one task.")
    folder: str | None = Field(
        None,
        description="Holds the module, unless it is installed. By default, the prior file's folder "
        "or else the working directory.",
        json_schema_extra=LOCATION,
    )

    @field_validator("factory")
    @classmethod
    def _names_a_function(cls, name: str) -> str:
        module, _, function = name.partition(":")
        parts = [*module.split("."), *function.split(".")]
        if module.endswith(".py") or not all(part.isidentifier() for part in parts):
            raise ValueError("write module:function, as in my_prior:make_task for my_prior.py")
        return name

    @model_validator(mode="before")
    @classmethod
    def _find_folder(cls, data: Any, info: ValidationInfo) -> Any:
        """Made absolute, so that a trial's prior file works wherever it is read."""
        if not isinstance(data, dict) or not isinstance(name := data.get("factory"), str):
            return data
        home = Reading.of(info).folder
        if "folder" not in data:
            module = name.partition(":")[0]
            found = (str(place.resolve()) for place in (home, Path()) if is_in(module, place))
            return data | {"folder": next(found, None)}
        if isinstance(data["folder"], str) and not Path(data["folder"]).is_absolute():
            return data | {"folder": str((home / typed_path(data["folder"])).resolve())}
        return data

    @property
    def title(self) -> str:
        return self.factory

    def check(self) -> None:
        signature = inspect.signature(self._function())
        try:
            signature.bind(*[None] * 4, **self.options)
        except TypeError as error:
            names = list(signature.parameters)[4:]
            unknown = [name for name in self.options if name not in names]
            hint = f" Did you mean {nearest(unknown[0], names)}?" if unknown and names else ""
            raise ConfigError(
                f"{self.factory} cannot be called as {CALL}: {error}.{hint}"
            ) from None

    def inputs(self) -> dict[str, str]:
        return {f"{self.factory.partition(':')[0]} code": self._module().digest}

    def make(self, rng: np.random.Generator, shape: TaskShape, origin: str) -> object:
        # A copy, since a function may change a list among its options.
        function, options = self._function(), self.model_dump(include={"options"})["options"]
        try:
            return function(rng, *shape, **options)
        except MemoryError, ImportError, OSError:  # the machine's fault, and no verdict on it
            raise
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            raise PriorError(
                f"{origin}: it raised {type(error).__name__}: {str(error).rstrip('.')} "
                f"({Path(where.filename).name}, line {where.lineno})."
            ) from error

    def _module(self) -> Imported:
        try:
            return import_from(self.factory.partition(":")[0], self.folder)
        except ConfigError as error:
            raise ConfigError(f"factory = {self.factory!r}: {error}") from error.__cause__

    def _function(self) -> Callable[..., object]:
        module, name = self._module().module, self.factory.partition(":")[2]
        found = None
        with suppress(AttributeError):
            found = attrgetter(name)(module)
        if not callable(found):
            names = [name for name, value in vars(module).items() if callable(value)]
            hint = f" Did you mean {nearest(name, names)}?" if names else ""
            raise ConfigError(f"factory = {self.factory!r}: there is no such function.{hint}")
        return cast(Callable[..., object], found)
