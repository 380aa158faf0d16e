"""Studies with several learners, with searched recipes, and confirmed on other terms."""

import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest

import objectives
from dagzoo import ConfigError
from objectives import Difference
from objectives.scoring.saving import saving
from prior_search import compare_priors, rerun_trial, run_study, show_study
from prior_search.cli import summary
from prior_search.progress import plain_console
from prior_search.record.agreement import disagreements
from prior_search.record.files import read_scores
from prior_search.record.folder import StudyFolder
from prior_search.settings.loading import load_study
from prior_search.settings.template import to_yaml

TINY = {"name": "sandwich", "width": 4, "latent_width": 4, "rounds": 1}
SMALL = {
    "training.cells": 6000,
    "training.batch_tasks": 2,
    "suite.name": "uci34",
    "suite.families": ["numeric"],
    "baseline": {"factory": "contrary_prior:make_task", "folder": str(Path(__file__).parent)},
    "space": {"layout.cluster_share": {"low": 0.9, "high": 1}, "layout.nodes": 1},
}
SEVERAL = SMALL | {
    "models": [TINY, {"name": "transformer", "training": {"cells": 9000}}],
    "confirmation.budget_scale": [1, 3],
}


@pytest.fixture(scope="module")
def run(scheduler):
    return lambda out, overrides, trials=3: run_study(
        "smoke", out, trials=trials, overrides=overrides, scheduler=scheduler, quiet=True
    )


@pytest.fixture(scope="module")
def several(run, tmp_path_factory):
    return run(tmp_path_factory.mktemp("several"), SEVERAL)


def test_j_is_the_mean_of_what_each_learner_scores_alone(several, run, tmp_path):
    alone = {"model": "transformer", "training.cells": 9000, "confirmation.finalists": 0}
    own, both = run(tmp_path, SMALL | alone, 1).baseline.result, several.baseline.result
    assert list(both.models) == ["sandwich", "transformer"]
    assert both.models["transformer"] == own
    for name in ("J", "perf", "worst", "log_loss"):
        means = fmean(getattr(result, name) for result in both.models.values())
        assert getattr(both, name) == pytest.approx(means)
    other = show_study(several.folder, {"objective.lambda_cal": 0}).baseline.result
    assert pytest.approx(both.J + 0.5 * both.cal) == other.J
    assert pytest.approx(own.J + 0.5 * own.cal) == other.models["transformer"].J


def test_each_learner_is_judged_as_it_would_be_alone(several):
    folder, found = StudyFolder(several.folder), several.confirmation
    store = folder.models(found.suite, found.settings)
    pair = [store.scores(c, "test") for c in (found.judged, found.baseline)]
    rows = objectives.build_suite(folder.read_study().suite).test_rows
    own = [scores[scores["learner"] == "transformer"] for scores in pair]
    alone = objectives.compare(*own, store.baselines("test"), found.objective, rows)
    assert found.comparison.models["transformer"] == alone
    assert found.comparison.J.value == pytest.approx(found.judged.test.J - found.baseline.test.J)


def test_show_mlflow_and_the_report_give_each_learner_and_budget(several, capsys, mlflow_runs):
    summary.print_ranking(plain_console(), several, 5)
    summary.print_verdict(plain_console(), several)
    shown, page = capsys.readouterr().out, (several.folder / "report.html").read_text()
    own = several.baseline.result.models["transformer"].J
    assert f"{own:.4f}" in shown
    assert several.confirmation.saved in shown
    assert several.confirmation.saved in page
    assert 'id="learners"' in page
    assert mlflow_runs(several.folder)[1][0].data.metrics["models/transformer/J"] == own
    data = json.loads(json.dumps(several.to_json(), allow_nan=False))
    assert data["trials"][0]["models"]["transformer"]["J"] == own


def test_the_verdict_is_of_the_largest_budget(several):
    found = several.confirmation
    small, large = found.budgets
    assert (small.cells, large.cells) == (7500, 22_500)
    assert large.loss == (found.judged.test.loss, found.baseline.test.loss)
    assert large.relative_loss == found.comparison.relative_log_loss
    assert small.loss != large.loss
    assert 1 / 3 <= found.saving.low <= found.saving.value <= found.saving.high <= 3


def test_a_study_of_several_learners_reruns_and_refuses_others(several, run, scheduler):
    recorded, again = rerun_trial(several.folder, 1, scheduler=scheduler)
    assert again.result == recorded.result
    with pytest.raises(ConfigError, match=r"transformer.training.cells: was 9000, is now 6000"):
        run(several.folder, SEVERAL | {"models": [TINY, "transformer"]})


def test_a_cheap_learner_screens_before_a_dear_one_runs(run, tmp_path, scheduler):
    screened = {"screening": "transformer", "early_stopping": 0.9, "confirmation.finalists": 0}
    space = {"space": {"task.label_noise": {"low": 0.3, "high": 0.5}}, "baseline": "filtered"}
    ranking = run(tmp_path, SEVERAL | screened | space, 7)
    stopped = next(trial for trial in ranking.trials if trial.state == "PRUNED")
    assert [(record.learner, record.seed) for record in stopped.seeds] == [("transformer", 0)]
    assert len(ranking.baseline.seeds) == 4
    recorded, again = rerun_trial(tmp_path, stopped.number, scheduler=scheduler)
    assert again.first_score == recorded.first_score


def test_a_space_ranges_over_the_recipe_and_the_model(run, tmp_path, capsys):
    space = {
        "training.learning_rate": {"low": 0.005, "high": 0.05, "log": True},
        "model": {"width": {"low": 6, "high": 8}},
    }
    # At this rate the baseline learns nothing.
    settings = {"model": TINY, "space": space, "baseline": "reference"}
    settings |= {"training.learning_rate": 1e-7, "starts": [{"training.learning_rate": 0.02}]}
    ranking = run(tmp_path / "tuned", SMALL | settings)
    assert ranking.trials[1].params == {"model.width": 4, "training.learning_rate": 0.02}
    trial = ranking.trials[2]
    assert type(trial.params["model.width"]) is int
    fixed = settings | {"starts": [], "confirmation.finalists": 0} | trial.params
    assert run(tmp_path / "fixed", SMALL | fixed, 1).baseline.result == trial.result
    assert ranking.best.number
    assert "training.learning_rate = " in ranking.confirmation.sentence
    summary.print_next_commands(plain_console(), ranking)
    assert "--set training.learning_rate=" in capsys.readouterr().out


def test_confirmation_takes_another_learner_and_larger_tables(several, run, tmp_path):
    copy = shutil.copytree(several.folder, tmp_path / "copy")
    plan = {"model": TINY | {"width": 8}, "sizes": {"train_rows": 96}, "context_rows": 64}
    plan |= {"finalists": 1, "seeds": 2}
    ranking = run(copy, SEVERAL | {"confirmation": plan | {"budget_scale": 4}})
    found, folder = ranking.confirmation, StudyFolder(copy)
    assert found.settings.sizes.features == (3, 8)
    assert found.suite != several.confirmation.suite
    assert "96 training rows" in found.settings.departures
    store = folder.models(found.suite, found.settings)
    scores = read_scores(store.scores_path(found.baseline, found.baseline.seeds[0], "validation"))
    assert set(scores["learner"]) == {"sandwich"}
    assert not found.baseline.validation.models
    assert show_study(copy).confirmation == found


def test_a_confirmation_that_cannot_train_is_refused_before_the_search(run, tmp_path):
    larger = {"sizes": {"train_rows": 5000, "features": 100}}
    with pytest.raises(ConfigError, match=r"confirmation, at a budget_scale of 1: .*too small"):
        run(tmp_path, SMALL | {"confirmation": larger})


def test_compare_takes_several_budgets(scheduler):
    overrides = SMALL | {"model": TINY}
    found = compare_priors(
        ["reference", "filtered"],
        "smoke",
        budget_scale=[2, 0.5],
        overrides=overrides,
        scheduler=scheduler,
        quiet=True,
    )
    assert [budget.cells for budget in found.budgets] == [3000, 12_000]
    assert found.saving.span == 4


def gaps(shift, margin):
    """A loss that falls 2% with each doubling, for a challenger that is `shift` doublings ahead."""
    values = {2.0**power: 0.02 * (power - shift) for power in range(-2, 3)}
    return {k: Difference(value=x, low=x - margin, high=x + margin) for k, x in values.items()}


@pytest.mark.parametrize(
    ("shift", "margin", "text"),
    [
        (1, 0.01, "2.00× [1.41×, 2.83×]"),
        (-0.5, 0.002, "0.71× [0.66×, 0.76×]"),
        (3, 0.01, "over 4.00×"),
        (3, 0.04, "over 4.00× [2.00×, over 4.00×]"),
        (0, 0.5, "1.00× [under 0.25×, over 4.00×]"),
    ],
)
def test_the_compute_saved_is_where_the_losses_meet(shift, margin, text):
    assert str(saving(gaps(shift, margin))) == text


def test_learners_that_disagree_are_named(make_trial):
    def results(*pairs):
        found = [[make_trial(0, {}, perf).result for perf in pair] for pair in pairs]
        return {
            n: a.model_copy(update={"models": {"a": a, "b": b}}) for n, (a, b) in enumerate(found)
        }

    assert not disagreements(results(*((x, x + 1) for x in range(5))), 4)
    ranks, winner = disagreements(results(*((x, -x) for x in range(5))), 4)
    assert "correlation of their J is -1.00" in ranks
    assert "+4.0000 for a, -4.0000 for b" in winner


def test_a_file_or_an_option_chooses_the_learners_anew(tmp_path):
    (tmp_path / "two.yaml").write_text("extends: smoke\nmodels: [sandwich, sandwich, 'a.b:Net']")
    study = load_study(tmp_path / "two.yaml", {"models.1.width": 8})
    assert [setup.label for setup in study.setups()] == ["sandwich", "sandwich-2", "a.b:Net"]
    (tmp_path / "whole.yaml").write_text(to_yaml(study))
    assert load_study(tmp_path / "whole.yaml") == study
    (tmp_path / "one.yaml").write_text("extends: two.yaml\nmodel: transformer")
    for path, overrides, label in [
        ("one.yaml", {}, "transformer"),
        ("one.yaml", {"model.factory": "a.b:Net"}, "a.b:Net"),
        ("one.yaml", {"models": ["tabicl"]}, "tabicl"),
        ("whole.yaml", {"model.name": "tabicl"}, "tabicl"),
    ]:
        assert [setup.label for setup in load_study(tmp_path / path, overrides).setups()] == [label]


def test_confirmation_completes_its_learner_and_pays_for_its_rows():
    plan = {"model": {"width": 64}, "context_rows": 384}
    study = load_study("quick", {"model": "transformer", "confirmation": plan})
    [(label, model, _)] = study.confirming.setups()
    assert (label, model.width) == ("transformer", 64)
    assert study.confirmation_suite.cells == 2 * study.suite.cells
    settings = {"confirmation.model": "transformer", "training.learning_rate": 0.1}
    with pytest.raises(ConfigError, match=r"confirmation\.model\.training\.learning_rate"):
        compare_priors(["reference", "filtered"], "smoke", overrides=settings)


RATE = {"space.training.learning_rate": {"low": 0.01, "high": 0.1}}
TWO = {"models": ["sandwich", "transformer"]}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (TWO | {"model.width": 8}, "models.0.width"),
        ({"models": ["transfomer"]}, "Did you mean transformer"),
        ({"models": [{"training": {"device": "cpu"}}]}, "all learners share device"),
        ({"models": [{"training": {"learning_rte": 1}}]}, "Did you mean learning_rate"),
        (TWO | {"screening": "tabicl"}, "name one of the learners"),
        (TWO | {"screening": "sandwich"}, "set early_stopping"),
        (TWO | {"space.model.width": {"choices": [8]}}, "whose setting"),
        ({"space.training.cells": {"low": 1e5, "high": 1e6}}, "cannot be searched"),
        ({"space.training.learning_rate": 0.1}, "set it under training"),
        ({"space.training.learning_rate": {"low": 0, "high": 1}}, "greater than 0"),
        ({"space.model.layers": {"low": 1, "high": 3}}, "no such size"),
        (RATE | {"confirmation.model": "transformer"}, "leave one of them out"),
        ({"space.training.warmup": {"low": 0, "high": 20}}, "or steps from 1"),
        (RATE | {"models": [{"training": {"learning_rate": 0.1}}]}, "would change nothing"),
        (TWO | {"confirmation.model.width": 8}, "give its name"),
        ({"starts": [{"training.warmup": 2}]}, "only searched paths"),
        ({"confirmation.budget_scale": [1, 0]}, "a number above 0"),
    ],
)
def test_a_wrong_choice_of_learners_is_named(overrides, message):
    with pytest.raises(ConfigError, match=message):
        load_study("smoke", overrides)
