"""What people call a lane's loss and its baselines. Light, as a stored result needs it."""

from typing import NamedTuple


class Words(NamedTuple):
    loss_name: str  # in files
    loss: str  # inside a sentence
    baselines: dict[str, str]
    no_skill: str  # the predictor whose skill is 0
    reliability: str  # how to read its diagram
    claimed: str  # of the share across that diagram, as in "80% sure"
    found: str  # of the share up it


WORDS = {
    "classification": Words(
        "log_loss",
        "log loss",
        {"forest": "random forest", "logistic": "logistic regression"},
        "the class frequencies",
        "How often the top label is right (up), against its probability (across). "
        "Below the diagonal is overconfident. Larger dots hold more predictions.",
        "sure",
        "right",
    ),
    "regression": Words(
        "crps",
        "CRPS",
        {"forest": "quantile forest", "ridge": "ridge regression"},
        "the context's own quantiles",
        "How many targets lie below a predicted quantile (up), against its level (across). "
        "Flatter than the diagonal is overconfident.",
        "expected below",
        "below",
    ),
}


def words_of(loss_name: str) -> Words:
    """A lane of your own is called by its loss's name."""
    own = WORDS["classification"]._replace(loss_name=loss_name, loss=loss_name)
    return next((words for words in WORDS.values() if words.loss_name == loss_name), own)
