import numpy as np
import pandas as pd
import pytest
from pytest import approx

from dagzoo import ConfigError
from objectives import Guardrails, Objective, Result, evaluate, reweigh

# `numeric` has two tables, and the first of them two episodes.
FAMILIES = ["numeric", "numeric", "numeric", "wide", "missing", "nuisance"]
TABLES = ["a", "a", "b", "c", "a", "a"]


def run(skill, ece=0.1, **labels):
    columns = {"family": FAMILIES, "table": TABLES, "episode": list("uvwxyz"), "skill": skill}
    rest = {"log_loss": 1 - np.array(skill), "brier": 0.3, "roc_auc": 0.9, "accuracy": 0.8}
    return pd.DataFrame(columns | rest | {"table_ece": ece} | labels)


SCORES = pd.concat(
    [
        run([0.1, 0.3, 0.6, 0.5, 0.3, 0.2], 0.08, seed=0, budget=1.0),
        run([0.3, 0.5, 0.6, 0.5, 0.3, 0.2], 0.12, seed=1, budget=1.0),
        run([0.0, 0.0, 0.0, 0.7, 0.3, 0.1], 0.9, seed=0, budget=0.5),
        run([0.0, 0.0, 0.0, 0.5, 0.3, 0.1], 0.9, seed=1, budget=0.5),
    ]
)
BASELINES = pd.concat(
    [
        run([0.6, 0.6, 0.2, 0.4, 0.5, 0.1], baseline="forest"),
        run([0.1, 0.1, 0.5, 0.6, 0.2, 0.0], baseline="logistic"),
    ]
)


def test_j_worked_on_paper():
    result = evaluate(SCORES, BASELINES, Objective())
    families = result.families.values()
    assert [f.perf for f in families] == approx([(0.3 + 0.6) / 2, 0.5, 0.3, 0.2])
    # Table a varies over seeds; `wide` lost 0.1 after half the budget; gains do not count.
    assert [f.stab for f in families] == approx([0.1 * 2**0.5 / 2, 0.1, 0, 0])
    # The better baseline is chosen for the family, not for each table.
    assert [f.regret for f in families] == approx([0.4 - 0.45, 0.1, 0.2, -0.1])
    stab = (0.1 / 2**0.5 + 0.1) / 4
    assert [result.perf, result.cal, result.stab, result.worst] == approx([0.3625, 0.1, stab, 0.2])
    assert approx(0.3625 - 0.5 * 0.1 - 0.5 * stab - 0.25 * 0.2) == result.J
    assert result.worst_family == "missing"
    assert result.baseline_log_loss == approx({"forest": 0.65, "logistic": 0.725})


def test_the_standard_error_is_that_of_each_seeds_own_j():
    objective = Objective(
        lambda_stab=0, lambda_worst=1, weights={"missing": 0, "wide": 0, "nuisance": 0}
    )
    alone = [evaluate(SCORES[SCORES.seed == seed], BASELINES, objective).J for seed in (0, 1)]
    assert evaluate(SCORES, BASELINES, objective).standard_error == approx(np.ptp(alone) / 2)


def test_weights_move_every_term_and_the_worst_quarter():
    result = evaluate(SCORES, BASELINES, Objective(weights={"numeric": 5}))
    assert result.perf == approx((5 * 0.45 + 0.5 + 0.3 + 0.2) / 8)
    assert result.worst == approx((0.2 + 0.1) / 2)
    result = evaluate(SCORES, BASELINES, Objective(weights={"numeric": 3}))
    assert result.worst == approx((0.2 + 0.5 * 0.1) / 1.5)  # half of `wide` is inside
    result = evaluate(SCORES, BASELINES, Objective(weights={"missing": 0}))
    assert (result.worst_family, result.worst) == ("wide", approx(0.1))


def test_a_stored_result_is_reweighed_without_the_scores():
    stored = evaluate(SCORES, BASELINES, Objective()).model_dump_json()
    other = Objective(lambda_worst=1, lambda_cal=2, weights={"wide": 3})
    assert reweigh(Result.model_validate_json(stored), other) == evaluate(SCORES, BASELINES, other)


def test_the_order_of_rows_changes_nothing():
    scores, baselines = (frame.sample(frac=1, random_state=0) for frame in (SCORES, BASELINES))
    assert evaluate(scores, baselines, Objective()) == evaluate(SCORES, BASELINES, Objective())


@pytest.mark.parametrize("kept", ["seed == 0", "budget == 1", "budget == 1 or seed == 0"])
def test_stab_is_never_taken_as_zero(kept):
    with pytest.raises(ConfigError, match="Stab needs"):
        evaluate(SCORES.query(kept), BASELINES, Objective())
    result = evaluate(SCORES.query(kept), BASELINES, Objective(lambda_stab=0))
    assert result.stab is None
    assert (result.standard_error is None) == (kept == "seed == 0")
    with pytest.raises(ConfigError, match="Stab needs"):
        reweigh(result, Objective())


@pytest.mark.parametrize(
    "scores", [SCORES.replace({"episode": {"u": "q"}}), SCORES[1:], pd.concat([SCORES, SCORES])]
)
def test_scores_of_another_suite_are_refused(scores):
    with pytest.raises(ConfigError, match="different suites"):
        evaluate(scores, BASELINES, Objective())


def test_weights_must_fit_the_suite():
    with pytest.raises(ConfigError, match=r"weights\.own: the suite has no such family"):
        evaluate(SCORES, BASELINES, Objective(weights={"own": 2}))
    with pytest.raises(ConfigError, match="every family weighs 0"):
        evaluate(SCORES, BASELINES, Objective(weights=dict.fromkeys(FAMILIES, 0)))


def test_guardrails_name_each_ceiling_that_is_passed():
    assert Guardrails().breaches(cal=1, clipped_share=1, seconds=1e9) == []
    rails = Guardrails(max_cal=0.1, max_clipped_share=0.5, max_seconds=10)
    assert rails.breaches(cal=0.1, clipped_share=0.5, seconds=10) == []
    assert rails.breaches(cal=0.2, clipped_share=np.nan, seconds=11) == [
        "cal 0.2 is above max_cal 0.1",
        "clipped_share nan is above max_clipped_share 0.5",
        "seconds 11 is above max_seconds 10",
    ]
