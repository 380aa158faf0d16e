"""Any predictor → metrics by family → J."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from objectives.config import Guardrails, Objective, SuiteConfig, TableError, TableSource
from objectives.result import FamilyResult, Result, reweigh
from objectives.verdict import Comparison, Difference

if TYPE_CHECKING:
    from objectives.baselines import score_baselines, score_classifier
    from objectives.comparison import compare
    from objectives.episodes import Episode, benchmark_episodes
    from objectives.evaluation import evaluate
    from objectives.scores import PredictionError, mean_log_loss, read_scores, score, write_scores
    from objectives.suite import Suite, build_suite

__all__ = [
    "Comparison",
    "Difference",
    "Episode",
    "FamilyResult",
    "Guardrails",
    "Objective",
    "PredictionError",
    "Result",
    "Suite",
    "SuiteConfig",
    "TableError",
    "TableSource",
    "benchmark_episodes",
    "build_suite",
    "compare",
    "evaluate",
    "mean_log_loss",
    "read_scores",
    "reweigh",
    "score",
    "score_baselines",
    "score_classifier",
    "write_scores",
]


def __getattr__(name: str) -> Any:
    # These need pandas, which is too slow to import for `--help` or an error in a study file.
    if name in __all__:
        for module in ("episodes", "suite", "scores", "evaluation", "baselines", "comparison"):
            if hasattr(found := import_module(f"objectives.{module}"), name):
                return getattr(found, name)
    raise AttributeError(f"module 'objectives' has no attribute {name!r}")
