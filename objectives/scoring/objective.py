"""The weights in J, and the ceilings that a winner must meet."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from dagzoo.core.settings import Block, ConfigError, nearest
from objectives.suite.config import Family

# Priors differ about ten and four times as much in these as in other families. At weight 1 they
# would decide J, the more so through Worst.
LIGHT_FAMILIES = {"few_shot": 0.1, "repeated_measures": 0.25}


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
        default_factory=dict,
        description="Weights of families. Unless named, few_shot weighs 0.1, repeated_measures "
        "0.25 and the others 1.",
    )
    guardrails: Guardrails = Field(Guardrails(), description="Ceilings that a winner must meet.")

    def weight(self, family: str) -> float:
        return self.weights.get(family, LIGHT_FAMILIES.get(family, 1.0))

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
