"""The learner's settings."""

from typing import Self

from pydantic import Field, JsonValue, model_validator

from dagzoo.core.settings import Block


class ModelConfig(Block):
    """The sandwich's sizes, or the import path of another model."""

    rounds: int = Field(3, ge=1, le=12, description="Rounds that build and refine the memory.")
    width: int = Field(32, ge=4, le=512, description="Width of a (test row, class) state.")
    latent_width: int = Field(32, ge=4, le=512, description="Width of a (class, column) latent.")
    heads: int = Field(1, ge=1, le=8, description="Heads of attention between rows in a round.")
    signals: int = Field(1, ge=0, le=16, description="Learned values that training rows pass on.")
    factory: str | None = Field(
        None,
        pattern=r"^\w+(\.\w+)*:\w+(\.\w+)*$",
        description="`package.module:function` that builds your own model in the sandwich's place.",
    )
    options: dict[str, JsonValue] = Field({}, description="Keyword arguments of the factory.")

    @model_validator(mode="after")
    def _sizes_or_factory(self) -> Self:
        if self.options and not self.factory:
            raise ValueError("options are arguments of a factory, and no factory is given")
        sizes = self.model_dump(exclude={"factory", "options"}, exclude_defaults=True)
        if sizes and self.factory:
            raise ValueError(
                f"{', '.join(sizes)} would size the sandwich, which the factory replaces: "
                "give the factory's arguments under options"
            )
        return self
