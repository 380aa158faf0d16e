"""What a study says about its suite of episodes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from dagzoo.core.files import typed_path
from dagzoo.core.settings import Block
from dagzoo.task import Kind
from objectives.suite.numeric_stresses import NUMERIC_STRESSES
from objectives.suite.regimes import REGIMES
from objectives.suite.stresses import STRESSES
from objectives.tables.source import TableSource

SuiteName = Literal["wide", "uci34"]
FAMILIES = ("own", *REGIMES, *STRESSES, *NUMERIC_STRESSES, "synthetic")
_NOT_FOR = {"classification": NUMERIC_STRESSES, "regression": ("many_class", "imbalanced")}
UCI34_FAMILIES = (
    *("own", "numeric", "categorical", "many_class", "wide", "imbalanced", "missing"),
    *("label_noise", "nuisance", "small_context", "large_context", "covariate_shift"),
    *("label_shift", "synthetic"),
)
if TYPE_CHECKING:
    Family = str
else:
    Family = Literal[FAMILIES]


class SuiteConfig(Block):
    """The held-out episodes on which every trial is scored."""

    # A study says it once, at its top.
    task: SkipJsonSchema[Kind] = Field("classification", exclude=True)
    name: SuiteName = Field(
        "wide", description="`wide` has over a hundred tables; `uci34` is that of release 0.1.0."
    )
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
    table_rules: Literal[1, 2] = Field(
        2, description="1 reads your tables with the fewer checks for leaks of release 0.1.0."
    )
    seed: int = Field(0, ge=0, description="Fixes the splits and the stresses.")

    @property
    def uses_shipped(self) -> bool:
        return not self.tables if self.shipped is None else self.shipped

    @property
    def family_names(self) -> tuple[Family, ...]:
        """The families that are asked for, in their standard order.

        The user's tables always give `own`. In `uci34` it stands in for the regimes, unless the
        shipped tables stay. In `wide` a family that no table fits is left out when the suite is
        built. Either way `--table` fits any study.
        """
        known = FAMILIES if self.name == "wide" else UCI34_FAMILIES
        chosen = set(self.families or known) - {"own", *_NOT_FOR[self.task]}
        if not self.uses_shipped:
            chosen -= set() if self.families else {"synthetic"}
            chosen -= set(REGIMES) if self.name == "uci34" else set()
        return tuple(name for name in known if name in chosen or (name == "own" and self.tables))

    @model_validator(mode="after")
    def _families_have_tables(self) -> Self:
        if not self.tables and not self.uses_shipped:
            raise ValueError("shipped is false and no tables are given")
        if not self.tables and "own" in (self.families or ()):
            raise ValueError("the family 'own' needs tables of your own")
        if self.task == "regression" and self.name == "uci34":
            raise ValueError("the suite uci34 has no numeric targets. Use `name: wide`")
        if self.task == "regression" and self.derived:
            raise ValueError("derived makes tasks of classes. For regression, leave it at 0")
        if foreign := set(self.families or ()).intersection(_NOT_FOR[self.task]):
            raise ValueError(f"{self.task} has no family {min(foreign)!r}")
        if self.name == "uci34" and (later := set(self.families or ()) - set(UCI34_FAMILIES)):
            raise ValueError(f"the suite uci34 has no family {min(later)!r}. Use `name: wide`")
        if self.name == "uci34" and any(table.related for table in self.tables):
            raise ValueError("the suite uci34 knows no `related` tables. Use `name: wide`")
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
