"""Any predictor → metrics by family → J."""

from typing import TYPE_CHECKING

from dagzoo.lazy import lazy_names
from objectives.config import Guardrails, Objective, SuiteConfig, TableSource
from objectives.result import FamilyResult, Result, reweigh
from objectives.table import TableError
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

# These need pandas, which is too slow to import for `--help` or an error in a study file.
__getattr__ = lazy_names(
    __name__,
    baselines=["score_baselines", "score_classifier"],
    comparison=["compare"],
    episodes=["Episode", "benchmark_episodes"],
    evaluation=["evaluate"],
    scores=["PredictionError", "mean_log_loss", "read_scores", "score", "write_scores"],
    suite=["Suite", "build_suite"],
)
