"""The kinds of number that settings are made of."""

from numbers import Real
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from dagzoo.core.settings import Block

# A `type` statement would put each range under a reference in the JSON Schema.
Number = TypeVar("Number", bound=float)


def _as_pair(value: object) -> object:
    return (value, value) if isinstance(value, Real | str) else value


def _ordered[End: float](pair: tuple[End, End]) -> tuple[End, End]:
    if pair[0] > pair[1]:
        raise ValueError(f"the range is reversed; write [{pair[1]}, {pair[0]}]")
    return pair


# Both ends are included, and one number stands for both.
Range = Annotated[tuple[Number, Number], BeforeValidator(_as_pair), AfterValidator(_ordered)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Factor = Annotated[float, Field(ge=0.05, le=1)]
Rows = Annotated[int, Field(ge=4, le=100_000)]
Columns = Annotated[int, Field(ge=1, le=2000)]


class Numbers(Block):
    """A block in which no field is a switch: pydantic would read `yes` as 1."""

    @field_validator("*", mode="before")
    @classmethod
    def _not_a_switch(cls, value: object) -> object:
        if any(isinstance(x, bool) for x in (value if isinstance(value, list) else [value])):
            raise ValueError("give a number, not true or false")
        return value
