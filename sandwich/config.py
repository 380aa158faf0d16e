"""The choice of a learner, and its sizes."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from dagzoo.core.settings import Block, ConfigError
from sandwich.learners import LEARNERS, Learner

IMPORT_PATH = r"^\w+(\.\w+)*:\w+(\.\w+)*$"
_SIZES = dict.fromkeys(name for learner in LEARNERS.values() for name in learner.sizes)

if TYPE_CHECKING:
    Name = str
else:
    Name = Literal[tuple(LEARNERS)]


def _size(name: str, least: int, most: int, meaning: str) -> Any:
    own = (f"{key} {each.sizes[name]}" for key, each in LEARNERS.items() if name in each.sizes)
    return Field(None, ge=least, le=most, description=f"{meaning} If null: {', '.join(own)}.")


class ModelConfig(Block):
    """A learner by name, or the import path of your own. Sizes left unset are the learner's."""

    name: Name = Field("sandwich", description=f"The learner: {', '.join(LEARNERS)}.")
    width: int | None = _size("width", 4, 512, "Width of the network's states.")
    heads: int | None = _size("heads", 1, 8, "Heads of attention.")
    layers: int | None = _size("layers", 1, 48, "Layers of attention between rows.")
    rounds: int | None = _size("rounds", 1, 12, "Rounds that build and refine the memory.")
    latent_width: int | None = _size("latent_width", 4, 512, "Width of a (class, column) latent.")
    signals: int | None = _size("signals", 0, 16, "Learned values that training rows pass on.")
    factory: str | None = Field(
        None,
        pattern=IMPORT_PATH,
        description="`package.module:function` that builds your own model, in place of a name.",
    )
    options: dict[str, JsonValue] = Field(
        {}, description="Keyword arguments of the factory, or of tabicl's network."
    )
    initial_weights: Literal["fixed", "seeded"] = Field(
        "fixed", description="`fixed` is the same under every seed; `seeded` follows the seed."
    )

    @staticmethod
    def spelt_out(learner: str) -> dict[str, Any]:
        return {"factory" if ":" in learner else "name": learner}

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any) -> Any:
        """A name may stand alone. Files may list the sandwich's default sizes beside a factory."""
        if isinstance(data, str):
            return cls.spelt_out(data)
        if not (isinstance(data, dict) and data.get("factory")):
            return data
        idle = LEARNERS["sandwich"].sizes.items()
        return {key: value for key, value in data.items() if (key, value) not in idle}

    @model_validator(mode="after")
    def _fits_the_learner(self) -> Self:
        if self.factory and self.name != "sandwich":
            raise ValueError(f"name ({self.name}) and factory each choose a learner: give one")
        if self.options and not self.learner.takes_options:
            raise ValueError(
                f"options are arguments of a factory, and no factory is given: the {self.name} "
                f"takes only its sizes ({', '.join(self.learner.sizes)})"
            )
        given = [name for name in _SIZES if getattr(self, name) is not None]
        if foreign := ", ".join(name for name in given if name not in self.learner.sizes):
            raise ValueError(
                f"{foreign} would size a learner that the factory replaces: "
                "give the factory's arguments under options"
                if self.factory
                else f"{foreign}: the {self.name} has no such size. Its sizes are "
                + ", ".join(self.learner.sizes)
            )
        return self

    @property
    def learner(self) -> Learner:
        return Learner(self.factory) if self.factory else LEARNERS[self.name]

    @property
    def label(self) -> str:
        """What scores and messages call the learner."""
        return self.factory or self.name

    @property
    def sizes(self) -> dict[str, int]:
        """Every size that the learner takes."""
        given = self.model_dump(include=set(self.learner.sizes), exclude_none=True)
        return {**self.learner.sizes, **given}

    def check(self) -> None:
        """Raise ConfigError if the learner needs a package that is not installed here."""
        if (extra := self.learner.extra) and not find_spec(extra):
            raise ConfigError(
                f"model.name = {self.name!r} needs the {extra} package. "
                f'Install it with: pip install ".[{extra}]", in a clone of prior-search.'
            )

    def resolved(self) -> Self:
        """With the learner's own sizes spelled out, so that equal models have equal settings."""
        return self.model_copy(update=self.sizes)


def from_format_1(model: object) -> object:
    """A `model` block of release 0.1.0, in which a factory's first weights followed the seed."""
    if isinstance(model, dict) and model.get("factory"):
        return {"initial_weights": "seeded"} | model
    return model
