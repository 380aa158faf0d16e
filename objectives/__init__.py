"""Any predictor → metrics by family → J."""

from typing import TYPE_CHECKING

from dagzoo.core.lazy import lazy_names
from objectives.scoring.lane import PredictionError
from objectives.scoring.objective import Guardrails, Objective
from objectives.scoring.result import FamilyResult, Result, reweigh
from objectives.scoring.verdict import Comparison, Difference
from objectives.suite.config import SuiteConfig
from objectives.tables.source import TableSource
from objectives.tables.table import TableError

if TYPE_CHECKING:
    from objectives.scoring.baselines import score_baselines, score_classifier, score_regressor
    from objectives.scoring.comparison import compare
    from objectives.scoring.evaluation import evaluate
    from objectives.scoring.scores import mean_crps, mean_log_loss, read_scores, score, write_scores
    from objectives.suite.benchmark import benchmark_episodes
    from objectives.suite.building import Suite, build_suite
    from objectives.suite.episodes import Episode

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
    "mean_crps",
    "mean_log_loss",
    "read_scores",
    "reweigh",
    "score",
    "score_baselines",
    "score_classifier",
    "score_regressor",
    "write_scores",
]

# These need pandas, which is too slow to import for `--help` or an error in a study file.
__getattr__ = lazy_names(
    __name__,
    {
        "scoring.baselines": ["score_baselines", "score_classifier", "score_regressor"],
        "scoring.comparison": ["compare"],
        "suite.episodes": ["Episode"],
        "suite.benchmark": ["benchmark_episodes"],
        "scoring.evaluation": ["evaluate"],
        "scoring.scores": ["mean_crps", "mean_log_loss", "read_scores", "score", "write_scores"],
        "suite.building": ["Suite", "build_suite"],
    },
)
