"""Where one of the user's tables is, and how to read it."""

import re
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from dagzoo.core.files import typed_path
from dagzoo.core.settings import Block, validate
from objectives.tables.table import Role, TableError


class TableSource(Block):
    """One of the user's tables, or a folder of them."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # `missing: [-999]`, `target: 2024`

    path: str | None = Field(
        None, min_length=1, description="A text, Parquet or Excel file, or a folder of them."
    )
    openml: int | None = Field(None, ge=1, description="The id of an OpenML data set.")
    openml_suite: str | None = Field(
        None, pattern=r"^\w[\w.-]*$", description="The id or alias of a suite of OpenML data sets."
    )
    frame: str | None = Field(None, description="The name of a DataFrame passed in from Python.")
    target: str | None = Field(
        None, description="The column to predict. Only OpenML data sets have a default."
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
    related: str | None = Field(
        None, description="Tables with the same name here stay on one side, and count as one."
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
    last_year: int | None = Field(
        None, ge=1800, le=2200, description="The last year that two digits in a date can mean."
    )
    encoding: str | None = Field(
        None, description="The encoding of a text file, such as cp1250, if it is detected wrongly."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook that has several.")

    @model_validator(mode="before")
    @classmethod
    def _as_on_the_command_line(cls, given: Any) -> Any:
        if isinstance(given, str) and given.startswith("openml"):
            return cls.parse(given).model_dump(exclude_defaults=True)
        if isinstance(given, dict) and "openml-suite" in given:
            return {"openml_suite" if key == "openml-suite" else key: given[key] for key in given}
        return given

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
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
        places = self.path, self.openml, self.openml_suite, self.frame
        if sum(place is not None for place in places) != 1:
            raise ValueError("give exactly one of path, openml, openml_suite and frame")
        if self.openml_suite and (self.target or self.group or self.time):
            raise ValueError("each data set of a suite has its own target, and no group or time")
        if self.target is None and self.openml is None and self.openml_suite is None:
            raise ValueError("name the column to predict with target")
        if self.group is not None and self.time is not None:
            raise ValueError("give group or time, not both")
        return self

    @property
    def stored_as(self) -> str | None:
        """The name under which a study keeps this DataFrame, or the ids of this suite."""
        return f"openml-suite:{self.openml_suite}" if self.openml_suite else self.frame

    @classmethod
    def parse(cls, text: str) -> TableSource:
        """Read `FILE:TARGET`, `FOLDER:TARGET`, `openml:ID[:TARGET]` or `openml-suite:ID`."""
        place, _, rest = text.partition(":")
        number, _, target = rest.partition(":")
        if place == "openml" and number.isdecimal():
            return validate(cls, {"openml": int(number), "target": target or None}, text)
        if place == "openml-suite":
            return validate(cls, {"openml_suite": number, "target": target or None}, text)
        # Both a path and a column's name may hold a colon, so prefer a cut that names a file.
        cuts = [at for at, letter in enumerate(text) if letter == ":"]
        cut = max(cuts, key=lambda at: (typed_path(text[:at]).exists(), at), default=0)
        if not text[:cut] or not text[cut + 1 :].strip():
            raise TableError(f"{text!r} is not FILE:TARGET. An example: patients.csv:diagnosis")
        return cls(path=text[:cut], target=text[cut + 1 :])
