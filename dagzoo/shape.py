"""What a task keeps through its retries: its sizes, at its place in the curriculum."""

from typing import NamedTuple

from dagzoo.kernels.streams import Stream
from dagzoo.prior import Prior

# Kinds of target that have a node of their own: before every root, or after every column.
CAUSES = ("clusters", "factors")
EFFECTS = ("additive", "ensemble", "rule")


class Part:
    """The keys of a task's streams. A new part takes a new number, so old draws stay."""

    SHAPE = 0
    NOISE = 1
    FILTERS = 2
    LAYOUT = 3
    NODES = 4
    SPLIT = 5
    SHIFT = 6
    ROLES = 7
    COLUMNS = 8
    MARGINALS = 9
    MISSING = 10
    LABELS = 11
    ORDER = 12
    CLASSES = 13
    GROUPS = 14
    SCALES = 15
    TARGET = 16


class Shape(NamedTuple):
    train_rows: int
    test_rows: int
    columns: int
    classes: int  # 0 for a numeric target
    node_factor: float
    noise_factor: float
    min_skill: float
    target: str  # what decides it: "node", or a kind in CAUSES or EFFECTS
    ordinal: bool


def task_stream(seed: int, index: int) -> Stream:
    rng = Stream(0)
    for half in (*divmod(seed, 2**32), *divmod(index, 2**32)):  # kernels take signed integers
        rng = rng.child(half)
    return rng


def sample_shape(rng: Stream, prior: Prior, progress: float) -> Shape:
    task, curriculum = prior.task, prior.curriculum
    early = max(0.0, 1 - float(progress) / curriculum.ramp)

    def eased(start: float) -> float:
        return 1 - early * (1 - start)

    train = max(4, round(rng.integer(*task.train_rows) * eased(curriculum.start_rows)))
    test = rng.integer(*task.test_rows)
    columns = round(rng.integer(*prior.observation.features) * eased(curriculum.start_features))
    classes = round(rng.integer(*task.classes) * eased(curriculum.start_classes))
    if rng.random() < task.binary_share:
        classes = 2
    classified = task.kind == "classification"
    layout = prior.layout
    drawn = {
        "clusters": rng.random() < layout.cluster_share and classified,
        "rule": rng.random() < layout.rule_share,
        "factors": rng.random() < layout.factor_share,
        "additive": rng.random() < layout.additive_share,
        "ensemble": rng.random() < layout.ensemble_share,
    }
    target = next((kind for kind in (*CAUSES, *EFFECTS) if drawn[kind]), "node")
    return Shape(
        train,
        test,
        max(1, columns),
        max(2, min(classes, train, test)) if classified else 0,
        eased(curriculum.start_nodes),
        eased(curriculum.start_noise),
        task.min_skill + early * max(0.0, curriculum.start_skill - task.min_skill),
        target,
        rng.random() < task.ordinal_share and classified and target != "clusters",
    )
