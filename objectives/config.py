"""What a study says about its suite of episodes and about J."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from dagzoo.config import Block, ConfigError, nearest, validate
from dagzoo.files import typed_path
from objectives.regimes import REGIMES
from objectives.stresses import STRESSES
from objectives.table import Role, TableError

FAMILIES = ("own", *REGIMES, *STRESSES, "synthetic")
if TYPE_CHECKING:
    Family = str
else:
    Family = Literal[FAMILIES]


class TableSource(Block):
    """One of the user's tables, or a folder of them."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # `missing: [-999]`, `target: 2024`

    path: str | None = Field(
        None, min_length=1, description="A CSV, TSV, Parquet or Excel file, or a folder of them."
    )
    openml: int | None = Field(None, ge=1, description="The id of an OpenML data set.")
    frame: str | None = Field(None, description="The name of a DataFrame passed in from Python.")
    target: str | None = Field(
        None, description="The column of class labels. Only OpenML data sets have a default."
    )
    group: str | None = Field(
        None, description="Rows that share a value of this column never straddle a split."
    )
    time: str | None = Field(
        None, description="A date or number column. Every split predicts later rows from earlier."
    )
    role: Role | None = Field(
        None, description="Use the whole table for validation or for test, instead of dealing it."
    )
    types: dict[str, Literal["num", "cat", "date", "drop"]] = Field(
        default_factory=dict, description="Column types that override what is detected."
    )
    missing: tuple[str, ...] = Field((), description="More marks for a missing value.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, for files in which 1,234 could be either."
    )
    date_format: str | None = Field(
        None, description="A strptime format such as %d/%m/%Y, for dates that could be either."
    )
    encoding: str = Field("utf-8-sig", description="The encoding of a text file, such as cp1252.")
    sheet: str | None = Field(None, description="The sheet of a workbook that has several.")

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("unknown encoding. Try utf-8, cp1252 or utf-16") from None
        return name

    @field_validator("date_format")
    @classmethod
    def _is_a_date_format(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            sample = datetime(2024, 1, 31, tzinfo=UTC)
            try:
                year = datetime.strptime(sample.strftime(pattern), pattern).year
            except re.error:
                raise ValueError("it has a field twice; minutes are %M, and months %m") from None
            if year != sample.year:
                raise ValueError("not a format with a year, such as %d/%m/%Y")
        return pattern

    @model_validator(mode="after")
    def _names_one_table(self) -> Self:
        if sum(place is not None for place in (self.path, self.openml, self.frame)) != 1:
            raise ValueError("give exactly one of path, openml and frame")
        if self.target is None and self.openml is None:
            raise ValueError("name the column of class labels with target")
        if self.group is not None and self.time is not None:
            raise ValueError("give group or time, not both")
        return self

    @classmethod
    def parse(cls, text: str) -> "TableSource":
        """Read `FILE:TARGET`, `FOLDER:TARGET`, `openml:ID` or `openml:ID:TARGET`."""
        place, _, rest = text.partition(":")
        number, _, target = rest.partition(":")
        if place == "openml" and number.isdecimal():
            return validate(cls, {"openml": int(number), "target": target or None}, text)
        # Both a path and a column's name may hold a colon, so prefer a cut that names a file.
        cuts = [at for at, letter in enumerate(text) if letter == ":"]
        cut = max(cuts, key=lambda at: (typed_path(text[:at]).exists(), at), default=0)
        if not text[:cut] or not text[cut + 1 :].strip():
            raise TableError(f"{text!r} is not FILE:TARGET. An example: patients.csv:diagnosis")
        return cls(path=text[:cut], target=text[cut + 1 :])


class SuiteConfig(Block):
    """The held-out episodes on which every trial is scored."""

    families: Annotated[tuple[Family, ...], Field(min_length=1)] | None = Field(
        None, description="The families to score. By default, all that the tables allow."
    )
    tables: tuple[TableSource, ...] = Field((), description="The user's own tables.")
    shipped: bool | None = Field(
        None, description="Use the shipped tables. By default, only when no tables are given."
    )
    cells: int = Field(
        1_500_000,
        ge=1,
        le=200_000_000,
        description="About how many cells the validation episodes hold, and the test episodes too.",
    )
    context_rows: int = Field(128, ge=16, le=10_000, description="Training rows of an episode.")
    test_rows: int = Field(128, ge=16, le=10_000, description="Rows to predict in an episode.")
    max_columns: int = Field(
        100, ge=1, le=2_000, description="An episode of a wider table takes this many at random."
    )
    derived: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The share of shipped validation episodes that predict another column.",
    )
    seed: int = Field(0, ge=0, description="Fixes the splits and the stresses.")

    @property
    def uses_shipped(self) -> bool:
        return not self.tables if self.shipped is None else self.shipped

    @property
    def family_names(self) -> tuple[Family, ...]:
        """The suite's families, in their standard order.

        The user's tables always give `own`. Without the shipped tables it stands in for the
        regimes, so that `--table` fits any study.
        """
        chosen = set(self.families or (FAMILIES if self.uses_shipped else STRESSES)) - {"own"}
        if not self.uses_shipped:
            chosen -= set(REGIMES)
        return tuple(name for name in FAMILIES if name in chosen or (name == "own" and self.tables))

    @model_validator(mode="after")
    def _families_have_tables(self) -> Self:
        if not self.tables and not self.uses_shipped:
            raise ValueError("shipped is false and no tables are given")
        if not self.tables and "own" in (self.families or ()):
            raise ValueError("the family 'own' needs tables of your own")
        return self

    def resolved(self, base: Path) -> Self:
        """The same suite with its tables' paths made absolute, starting from `base`."""
        tables = tuple(
            table.model_copy(update={"path": str((base / typed_path(table.path)).resolve())})
            if table.path
            else table
            for table in self.tables
        )
        return self.model_copy(update={"tables": tables})


class Guardrails(Block):
    """Ceilings that keep a trial from winning, whatever its J."""

    max_cal: float | None = Field(None, ge=0, le=1, description="Ceiling on the Cal term.")
    max_clipped_share: float | None = Field(
        None, ge=0, le=1, description="Ceiling on the share of steps whose gradient was clipped."
    )
    max_seconds: float | None = Field(
        None, gt=0, description="Ceiling on the seconds that one seed takes."
    )

    def breaches(self, *, cal: float, clipped_share: float, seconds: float) -> list[str]:
        """Why a trial may not win; empty when it may."""
        checks = [
            ("max_cal", cal, self.max_cal),
            ("max_clipped_share", clipped_share, self.max_clipped_share),
            ("max_seconds", seconds, self.max_seconds),
        ]
        return [
            f"{name.removeprefix('max_')} {value:.4g} is above {name} {ceiling:g}"
            for name, value, ceiling in checks
            if ceiling is not None and not value <= ceiling
        ]


class Objective(Block):
    """J = Perf − lambda_cal·Cal − lambda_stab·Stab − lambda_worst·Worst, averaged over families."""

    lambda_cal: float = Field(0.5, ge=0, description="Weight of the calibration error.")
    lambda_stab: float = Field(
        0.5, ge=0, description="Weight of instability over seeds and budgets."
    )
    lambda_worst: float = Field(
        0.25, ge=0, description="Weight of the regret on the worst quarter of families."
    )
    weights: dict[Family, Annotated[float, Field(ge=0, le=1e6)]] = Field(
        default_factory=dict, description="Weights of families; one that is not named weighs 1."
    )
    guardrails: Guardrails = Field(Guardrails(), description="Ceilings that a winner must meet.")

    def total(
        self, perf: float = 0, cal: float = 0, stab: float | None = 0, worst: float = 0
    ) -> float:
        """J, from its terms' means over the families."""
        if stab is None and self.lambda_stab:
            raise ConfigError(
                "Stab needs at least two training seeds, each scored at half the budget and at the "
                "whole. Add seeds, or set objective.lambda_stab to 0."
            )
        stability = self.lambda_stab * (stab or 0)
        return perf - self.lambda_cal * cal - stability - self.lambda_worst * worst

    def check(self, families: Iterable[str]) -> None:
        """Refuse weights that do not fit a suite with these families."""
        families = list(families)
        for name in self.weights:
            if name not in families:
                raise ConfigError(
                    f"objective.weights.{name}: the suite has no such family. "
                    f"Did you mean {nearest(name, families)}?"
                )
        if len(self.weights) == len(families) and not any(self.weights.values()):
            raise ConfigError("objective.weights: every family weighs 0. Raise one of them.")
