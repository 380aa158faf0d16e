"""The blocks of φ and their fields. Every default is the specification's."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from dagzoo.core.fields import Columns, Factor, Numbers, Range, Rows, Share, Weight
from dagzoo.curriculum import nested
from dagzoo.task import Kind

MAX_NODES = 128
ADDED = {"added": True}
COMPONENT_FAMILIES = ("tree", "discretization", "gp", "linear", "quadratic")


def _about(default: object, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, **bounds)


def _added(default: object, description: str) -> Any:
    """A field that release 0.1.0 did not have."""
    return _about(default, description, json_schema_extra=ADDED)


class Weights(Numbers):
    """Relative weights of a choice."""

    @model_validator(mode="after")
    def _some_positive(self) -> Self:
        if not any(weight for _, weight in self):
            raise ValueError("at least one weight must be above 0")
        return self


class Layout(Numbers):
    """The latent graph."""

    nodes: Range[Annotated[int, Field(ge=1, le=MAX_NODES)]] = _about(
        (2, 32), "Nodes in the graph, log-uniform."
    )
    edge_bias: float = _about(0.0, "Added to every edge logit: higher is denser.", ge=-8, le=8)
    max_depth: int | None = _about(
        None, "Most edges on a path; null is no limit.", ge=1, le=MAX_NODES
    )
    max_parents: int | None = _about(
        None, "Most parents of a node; null is no limit.", ge=1, le=MAX_NODES
    )
    target_depth: float = _about(
        0.0,
        "Chance that the target is on a deepest node or, if negative, on a root; else on any node.",
        ge=-1,
        le=1,
    )
    connected_share: Share = _about(
        0.0, "Share of tasks redrawn until the target and a feature have a common ancestor."
    )
    cluster_share: Share = _about(
        0.0, "Share of tasks whose class comes first, on a node of its own, and clusters the roots."
    )
    factor_share: Share = _added(
        0.0, "Share of the other tasks whose target and columns all reflect a few hidden factors."
    )
    additive_share: Share = _added(
        0.0, "Share of the other tasks whose target is a noisy sum of each column's own effect."
    )
    ensemble_share: Share = _added(
        0.0, "Share of the other tasks whose target is an ensemble of trees on the columns."
    )
    rule_share: Share = _about(
        0.0, "Share of the other tasks whose target is a noisy rule on the columns themselves."
    )


@dataclass(frozen=True)
class Logit:
    """How far a tilt favours a family; 0 where none is given."""

    value: float


# Each is the function of its name in `mechanisms.functions`, unless it is composite.
class Families(Weights):
    """Weights of the mechanism families, before tilt."""

    nn: Annotated[Weight, Logit(0.7)] = _about(1.0, "Random multilayer networks.")
    tree: Annotated[Weight, Logit(0.7)] = _about(1.0, "Ensembles of oblivious trees.")
    discretization: Annotated[Weight, Logit(0.5)] = _about(1.0, "The nearest of some centres.")
    gp: Annotated[Weight, Logit(0.5)] = _about(
        1.0, "Gaussian processes, by random Fourier features."
    )
    linear: Annotated[Weight, Logit(-0.8)] = _about(1.0, "Linear maps.")
    quadratic: Annotated[Weight, Logit(-0.6)] = _about(1.0, "Quadratic forms.")
    em: Annotated[Weight, Logit(-0.3)] = _about(1.0, "Soft assignment to centres.")
    product: Annotated[Weight, Logit(0.9)] = _about(1.0, "The product of two mechanisms.")
    piecewise: Annotated[Weight, Logit(0.8)] = _about(0.0, "Two mechanisms joined by a soft gate.")

    @model_validator(mode="after")
    def _has_components(self) -> Self:
        composite = self.product or self.piecewise
        if composite and not any(getattr(self, name) for name in COMPONENT_FAMILIES):
            raise ValueError(
                f"product and piecewise are built from {', '.join(COMPONENT_FAMILIES)}: "
                "give one of those a weight, or set product and piecewise to 0"
            )
        return self


BASE_LOGITS = {
    name: sum(mark.value for mark in field.metadata if isinstance(mark, Logit))
    for name, field in Families.model_fields.items()
}


class NoiseMixture(Weights):
    """Weights of the noise families in a mixture."""

    gaussian: Weight = _about(1.0, "Weight of Gaussian noise in a mixture.")
    laplace: Weight = _about(1.0, "Weight of Laplace noise in a mixture.")
    student_t: Weight = _about(1.0, "Weight of Student's t noise in a mixture.")


class Mechanism(Numbers):
    """The functions on the graph's edges, and the noise that feeds them."""

    families: Families = Families()
    tilt: float = _about(
        0.0, "Moves weight to the nonlinear families or, if negative, away.", ge=-4, le=4
    )
    interaction_order: int | None = _about(
        None,
        "A mechanism is a sum of terms that each read this many columns; null is no limit.",
        ge=1,
        le=64,
    )
    monotone_share: Share = _about(0.0, "Share of mechanisms that are monotone in every input.")
    threshold_share: Share = _about(
        0.0, "Share of mechanisms that see only whether each input passes a threshold."
    )
    importance: Share = _about(
        0.0, "How much of a column's weight and its node's scale survives standardising."
    )
    node_noise: float = _about(
        0.0, "Mean scale of the noise added to each standardised node.", ge=0, le=3
    )
    noise_family: Literal["gaussian", "laplace", "student_t", "mixture"] = _about(
        "gaussian", "Law of the noise ε in roots, matrices, weights and leaves."
    )
    noise_mixture: NoiseMixture = NoiseMixture()
    mixture_scope: Literal["dataset", "element"] = _about(
        "dataset", "A mixture picks one family for each dataset, or for each element."
    )
    noise_scale: float = _about(1.0, "Base scale of ε.", ge=0.01, le=10)
    student_df: float = _about(5.0, "Degrees of freedom ν of Student's t.", gt=2, le=100)


class Missingness(Weights):
    """Weights of the laws of missingness; a task follows one."""

    mcar: Weight = _about(1.0, "Cells go missing completely at random.")
    mar: Weight = _about(0.0, "Cells go missing by the values of other, complete columns.")
    mnar: Weight = _about(0.0, "Cells go missing by their own values.")


class Observation(Numbers):
    """The columns that a task shows."""

    features: Range[Columns] = _about((16, 64), "Columns, uniform; constant ones are then dropped.")
    categorical_share: Range[Share] = _about(
        (0.0, 1.0), "Range of the share of columns that are categorical."
    )
    cardinality: Range[Annotated[int, Field(ge=2, le=256)]] = _about(
        (2, 9), "Categories in a categorical column, log-uniform."
    )
    missing_rate: float = _about(0.0, "Share of cells that are missing.", ge=0, le=0.9)
    missing_share: Share = _about(1.0, "Share of tasks that the missing rate applies to.")
    missingness: Missingness = Missingness()
    missing_strength: float = _about(
        1.0, "How strongly values decide MAR and MNAR missingness.", ge=0, le=10
    )
    mar_drivers: float = _about(
        0.5, "Share of columns that drive MAR missingness and stay complete.", ge=0.01, le=0.9
    )
    nuisance_share: float = _about(
        0.0, "Mean share of columns that are independent of the target.", ge=0, le=0.9
    )
    redundant_share: float = _about(
        0.0, "Mean share of the other columns that are noisy copies.", ge=0, le=0.9
    )
    warped_share: Share = _about(
        0.0, "Share of numeric warps that reshape their own column, and not what children see."
    )
    skewed_share: Share = _about(0.0, "Share of numeric columns given a long tail.")
    rounded_share: Share = _about(0.0, "Share of numeric columns rounded to a coarse grid.")
    zero_inflated_share: Share = _about(
        0.0, "Share of numeric columns whose lower values are all one value."
    )
    count_share: Share = _added(0.0, "Share of numeric columns seen as counts of events.")
    rating_share: Share = _added(0.0, "Share of the others seen on a scale of 3 to 10 steps.")
    flag_share: Share = _added(0.0, "Share of the others seen only as a flag: high or not.")
    rare_share: Share = _added(
        0.0, "Share of categorical columns that are split into many values, most of them rare."
    )
    unclipped_share: Share = _added(
        0.0, "Share of tasks whose numbers may lie beyond the training rows' 1% and 99% quantiles."
    )


class TaskBlock(Numbers):
    """The target, the rows, and which tasks are kept."""

    @model_validator(mode="before")
    @classmethod
    def _kind_may_stand_alone(cls, data: object) -> object:
        return {"kind": data} if isinstance(data, str) else data

    kind: Kind = _about("classification", "Class labels or a numeric target.")
    train_rows: Range[Rows] = _about((768, 768), "Training rows, uniform.")
    test_rows: Range[Rows] = _about((256, 256), "Test rows, uniform.")
    classes: Range[Annotated[int, Field(ge=2, le=100)]] = _about(
        (2, 10), "Classes, uniform; fewer may occur."
    )
    binary_share: Share = _about(0.0, "Share of tasks made binary, whatever `classes` says.")
    ordinal_share: Share = _added(
        0.0, "Share of tasks whose classes are ranges of one score, numbered in their order."
    )
    group_share: Share = _added(
        0.0, "Share of tasks whose training rows are repeated measures of fewer subjects."
    )
    known_subject_share: Share = _added(
        0.0, "Share of those tasks whose test rows are further measures of the same subjects."
    )
    imbalance: float = _about(
        0.0, "Class shares are raised to the power 1 + imbalance: -1 balances them.", ge=-1, le=2
    )
    stratified_share: Share = _about(
        1.0, "Share of tasks whose test rows keep the class shares; the others split at random."
    )
    bayes_error: Share = _about(
        0.0, "Mean share of the target's latent variance that is noise no column sees."
    )
    label_noise: float = _about(
        0.0, "Mean share of labels replaced by that of a random row.", ge=0, le=0.5
    )
    min_skill: float = _about(
        0.0,
        "Keep tasks whose leave-one-out neighbour Brier skill is at least this; 0 keeps all.",
        ge=0,
        le=0.8,
    )
    forest_share: Share = _about(
        0.0, "Share of tasks redrawn until extremely randomised trees beat the mean."
    )
    tree_win_share: Share = _added(
        0.0, "Share of tasks redrawn until those trees clearly beat neighbours."
    )
    aimed_share: Share = _added(
        0.0, "Share of tasks redrawn until their neighbour skill is near one that they aim at."
    )
    aimed_skill: Range[Share] = _added((0.05, 0.6), "The skill that a task aims at, uniform.")


class NumericTarget(Numbers):
    """What becomes of a regression task's target, in this order. Classes ignore it."""

    noise: Share = _added(0.0, "Mean scale of Gaussian noise added to the standardised target.")
    heavy_tail_share: Share = _added(0.0, "Share of tasks with more noise, from Student's t.")
    varying_noise_share: Share = _added(
        0.0, "Share of tasks with more noise, whose scale follows a column or the target."
    )
    count_share: Share = _added(0.0, "Share of targets seen as counts of events.")
    skewed_share: Share = _added(0.0, "Share of the others given a long tail.")
    zero_inflated_share: Share = _added(0.0, "Share of targets whose lower values are all one.")
    rounded_share: Share = _added(0.0, "Share of targets rounded to a coarse grid.")


class Shift(Numbers):
    """The three specified scales, and differences between training and test rows."""

    graph_scale: Share = _about(0.0, "Adds ln 2 times this to every edge logit.")
    mechanism_scale: Share = _about(0.0, "Adds this to the tilt of the families.")
    variance_scale: Share = _about(
        0.0, "Multiplies the variance of the noise in random weights by 2 to this power."
    )
    covariate: Share = _about(0.0, "How strongly the features decide which rows are test rows.")
    label: Share = _about(0.0, "How strongly the label decides which rows are test rows.")
    concept: Share = _about(0.0, "How far the rule that labels test rows turns from the trained.")
    share: Share = _about(1.0, "Share of tasks with covariate, label and concept shift.")


class Curriculum(Numbers):
    """How tasks start; each setting moves linearly to the other blocks' values."""

    ramp: Factor = _about(0.5, "Share of the budget after which tasks are at full difficulty.")
    start_rows: Factor = _about(1.0, "Factor on training rows at the start.")
    start_features: Factor = _about(1.0, "Factor on columns at the start.")
    start_nodes: Factor = _about(1.0, "Factor on nodes at the start.")
    start_classes: Factor = _about(1.0, "Factor on classes at the start.")
    start_noise: Share = _about(
        1.0, "Factor on node noise, Bayes error, label noise and missing rate at the start."
    )
    start_skill: float = _about(
        0.0, "Least neighbour skill at the start, if above `task.min_skill`.", ge=0, le=0.8
    )
    start: dict[str, JsonValue] = _added(
        {}, "The value at the start of any other numeric field, by its path."
    )

    @field_validator("start", mode="before")
    @classmethod
    def _nest(cls, start: object) -> object:
        return nested(start) if isinstance(start, dict) else start or {}
