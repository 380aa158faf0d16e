"""How a study confirms its winner: on what learner, tables and budgets."""

from typing import Any

from pydantic import Field, field_validator

from dagzoo import TaskSource
from dagzoo.core.settings import Block, ConfigError
from prior_search.settings.learners import ModelEntry
from prior_search.settings.priors import Sizes
from sandwich.config import ModelConfig

MAX_SEEDS = 100
MAX_BUDGETS = 8
MAX_SCALE = 1000


class Confirming(Block):
    """How a study confirms its winner. These may change when a study carries on."""

    finalists: int = Field(
        3, ge=0, le=20, description="Trials that are trained again; 0 leaves confirmation out."
    )
    seeds: int = Field(
        6, ge=2, le=MAX_SEEDS, description="Fresh models for each of them, and for the baseline."
    )
    cells: int | None = Field(
        None, ge=1, le=200_000_000, description="Score them on this many cells, not on suite.cells."
    )
    budget_scale: int | float | tuple[int | float, ...] = Field(
        1, description="Times the trials' budget. Of a list, the largest gives the verdict."
    )
    model: ModelEntry | None = Field(None, description="Train this learner, not the trials'.")
    sizes: Sizes | None = Field(None, description="Train on tables of these sizes.")
    context_rows: int | None = Field(
        None, ge=16, le=10_000, description="Score with this many rows, not suite.context_rows."
    )

    @field_validator("budget_scale", mode="before")
    @classmethod
    def _are_scales(cls, given: Any) -> object:
        scales = given if isinstance(given, list | tuple) else [given]
        valid = all(type(scale) in (int, float) and 0 < scale <= MAX_SCALE for scale in scales)
        if not (valid and 0 < len(scales) <= MAX_BUDGETS):
            raise ValueError(
                f"give a number above 0 and up to {MAX_SCALE:,}, or a list of up to {MAX_BUDGETS}"
            )
        return tuple(sorted(set(scales))) if len(set(scales)) > 1 else scales[0]

    @property
    def scales(self) -> tuple[float, ...]:
        """From the smallest to that of the verdict."""
        return self.budget_scale if isinstance(self.budget_scale, tuple) else (self.budget_scale,)

    def sized(self, prior: TaskSource) -> TaskSource:
        return prior.with_sizes(dict(self.sizes)) if self.sizes else prior

    @property
    def departures(self) -> str | None:
        """The sentence that says how its models differ from the trials', if they do."""
        parts = [f"on {self.scales[-1]:g} times the trials' budget"] * (self.scales[-1] != 1)
        parts += [f"with the learner {self.model.label}"] if self.model else []
        parts += [f"on tasks of {self.sizes}"] if self.sizes else []
        said = [f"These models trained {', '.join(parts)}."] * bool(parts)
        rows = self.context_rows
        return (
            " ".join(
                said
                + [f"Their episodes have up to {rows} context rows, as the suite's cells allow."]
                * bool(rows)
            )
            or None
        )


def completed(plan: dict[str, Any], study: dict[str, Any]) -> dict[str, Any]:
    """A study's `confirmation` block, with the sizes and the learner that it leaves unsaid."""
    sizes, model, plan = plan.get("sizes"), plan.get("model"), dict(plan)
    if sizes and isinstance(sizes, dict) and isinstance(study.get("sizes"), dict):
        plan["sizes"] = study["sizes"] | sizes
    if isinstance(model, dict) and not (model.get("name") or model.get("factory")):
        if study.get("models"):
            raise ConfigError("confirmation.model: with `models`, give its name or factory too.")
        own = study.get("model", {})
        own = ModelConfig.spelt_out(own) if isinstance(own, str) else own
        plan["model"] = own | model if isinstance(own, dict) else model
    return plan
