"""Confirmation, comparison and early stopping, with a model whose ranking of priors is known."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import objectives
import sandwich
from dagzoo import ConfigError, Prior
from prior_search import compare_priors, rerun_trial, run_study, show_study
from prior_search.cli import summary
from prior_search.progress import plain_console
from prior_search.record.files import write_json
from prior_search.record.folder import StudyFolder
from prior_search.record.results import SCORES
from prior_search.search.pruner import Pruner
from prior_search.settings.loading import load_study


class Neighbours(torch.nn.Module):
    """Votes by distance, and trusts its vote more the wider the tables that it was trained on."""

    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(()))
        self.register_buffer("columns", torch.zeros(()))

    def forward(self, batch):
        if self.training:
            self.columns.fill_(batch.columns.shape[1])
            if self.columns == 13:
                return (
                    torch.full((*batch.x_test.shape[:2], batch.classes.shape[1]), torch.nan)
                    * self.scale
                )
        rows = torch.cat([batch.x_train, batch.x_test], 1).nan_to_num()
        rows = (rows / (rows.std(1, keepdim=True) + 1e-6)).split(
            [batch.x_train.shape[1], batch.x_test.shape[1]], 1
        )
        labels = batch.y_train[:, :, None] == torch.arange(batch.classes.shape[1])
        votes = (-torch.cdist(rows[1], rows[0])).softmax(2) @ labels.float()
        return self.scale * self.columns / 12 * (votes + 0.02).log()


def wide(columns):
    return {"observation.features": columns}


def prior(columns):
    return Prior.model_validate({"observation": {"features": columns}})


SETTINGS = {
    "model": {"factory": "neighbours:Neighbours"},
    "training.cells": 2000,
    "sizes.features": 4,
    "space": {"observation.features": {"choices": [2, 3, 4, 8, 12]}},
    "starts": [wide(12), wide(8), wide(2)],
    "sampler": "random",
    "early_stopping": 0,
    "confirmation": {"finalists": 2, "seeds": 3},
}


@pytest.fixture(scope="module", autouse=True)
def importable():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "neighbours", sys.modules[__name__])
        yield


@pytest.fixture(scope="module")
def run(scheduler):
    def run(out, trials=4, **changes):
        overrides = SETTINGS | changes
        return run_study("smoke", out, trials=trials, overrides=overrides, scheduler=scheduler)

    return run


@pytest.fixture(scope="module")
def ranking(run, tmp_path_factory):
    return run(tmp_path_factory.mktemp("study"))


@pytest.fixture
def copy(ranking, tmp_path):
    return shutil.copytree(ranking.folder, tmp_path / "copy")


@pytest.fixture
def trained(monkeypatch):
    """The seeds that the worker trains from here on."""
    seeds, train = [], sandwich.train

    def counted(prior, model, training, seed, **options):
        seeds.append(seed)
        return train(prior, model, training, seed, **options)

    monkeypatch.setattr(sandwich, "train", counted)
    return seeds


def verdict(ranking, capsys):
    capsys.readouterr()
    summary.print_verdict(plain_console(), ranking)
    return capsys.readouterr().out


def test_only_the_choice_and_the_reference_meet_the_test_tables(ranking):
    confirmation, folder = ranking.confirmation, StudyFolder(ranking.folder)
    reference, *finalists = confirmation.candidates
    chosen = max(finalists, key=lambda candidate: candidate.validation.J)
    assert len(finalists) == 2
    assert confirmation.chosen is confirmation.judged is chosen
    assert ranking.best.number == chosen.number
    assert Prior.from_yaml(folder.best_prior) == folder.read_prior(chosen.number)
    assert confirmation.comparison.J.value == pytest.approx(chosen.test.J - reference.test.J)
    assert confirmation.comparison.challengers == 2
    assert show_study(folder.path) == ranking

    test = {episode.hash for episode in objectives.build_suite(folder.read_study().suite).test}
    scores = pd.concat(map(pd.read_parquet, folder.path.rglob("*.parquet")))
    tested = scores[scores["episode"].isin(test) & scores["baseline"].isna()]
    assert set(tested["seed"]) == {*reference.seeds, *chosen.seeds}
    assert [bool(candidate.test) for candidate in finalists].count(True) == 1


def test_kept_weights_score_as_the_model_did(ranking):
    folder, chosen = StudyFolder(ranking.folder), ranking.confirmation.chosen
    study, seed = folder.read_study(), chosen.seeds[1]
    model = sandwich.train(
        folder.read_prior(chosen.number), study.model, study.training, seed
    ).model
    episodes = objectives.build_suite(study.suite).test
    fresh = objectives.score(lambda tasks: sandwich.predict(model, tasks), episodes)
    stored = folder.models(ranking.confirmation.suite).scores(chosen, "test")
    assert list(stored.query(f"seed == {seed} and budget == 1")["skill"]) == list(fresh["skill"])


def test_fresh_seeds_are_no_trials_and_no_other_priors():
    first, last = (
        load_study("smoke", {"seed": seed, "seeds": 100, "confirmation.seeds": 100})
        for seed in (0, 10**6)
    )
    sets = [study.fresh_seeds(number) for study in (first, last) for number in (0, 1)]
    assert len({*first.training_seeds, *last.training_seeds}.union(*sets)) == 600


def test_a_finished_study_trains_nothing_and_a_killed_one_only_what_it_lacks(
    run, ranking, copy, trained
):
    confirmation = ranking.confirmation
    assert run(copy).confirmation == confirmation
    assert not trained
    store, chosen = StudyFolder(copy).models(confirmation.suite), confirmation.chosen
    (copy / "confirmation.json").unlink()
    store.folder(chosen, chosen.seeds[0]).rename(draft := store.path / ".killed.1.part")
    store.scores_path(chosen, chosen.seeds[1], "test").unlink()
    assert not show_study(copy).confirmed
    assert run(copy).confirmation == confirmation
    assert trained == [chosen.seeds[0]]
    assert not draft.exists()


def test_more_trials_or_seeds_confirm_again_and_each_new_look_is_counted(
    run, ranking, copy, trained, capsys
):
    assert "judged once" in verdict(ranking, capsys)
    longer = run(copy, trials=5).confirmation
    stored = {seed for candidate in ranking.confirmation.candidates for seed in candidate.seeds}
    assert longer.trials == 5
    assert not stored & {*trained}
    assert longer.judgements == 1 + (longer.chosen.number == 4)

    trained.clear()
    again = run(copy, trials=5, confirmation={"finalists": 2, "seeds": 4})
    assert trained == [candidate.seeds[3] for candidate in again.confirmation.candidates]
    assert f"judged {longer.judgements + 1} times" in verdict(again, capsys)


def test_a_model_that_ran_out_of_time_is_trained_again_and_the_winner_stays(run, ranking, copy):
    more = {"finalists": 2, "seeds": 4}
    with pytest.raises(ConfigError, match="could not be trained"):
        run(copy, confirmation=more, limits={"model_minutes": 1e-9})
    assert (copy / "best_prior.yaml").exists()
    assert run(copy, confirmation=more).confirmation.comparison.seeds == 4


def test_an_unforeseen_error_rules_out_no_finalist(run, ranking, copy, monkeypatch):
    finalists, train = ranking.confirmation.candidates[1:], sandwich.train

    def faulty(prior, model, training, seed, **options):
        if seed - 1 == finalists[0].seeds[-1]:
            raise OSError("a fault of the machine")
        return train(prior, model, training, seed, **options)

    more = {"finalists": 2, "seeds": 4}
    with monkeypatch.context() as patch:
        patch.setattr(sandwich, "train", faulty)
        with pytest.raises(ConfigError, match="a fault of the machine"):
            run(copy, confirmation=more)
    assert all(each.validation for each in run(copy, confirmation=more).confirmation.candidates)


def test_dropping_finalists_afterwards_does_not_narrow_the_interval(run, ranking, copy):
    fewer = run(copy, confirmation={"finalists": 1, "seeds": 3}).confirmation
    assert fewer.comparison.challengers == 2


def test_a_larger_suite_can_confirm(run, ranking, copy):
    larger = run(copy, confirmation={"finalists": 1, "seeds": 2, "cells": 200_000}).confirmation
    assert larger.suite != ranking.confirmation.suite


def test_a_larger_budget_trains_every_model_afresh_and_is_a_new_look(
    run, ranking, copy, scheduler, monkeypatch, capsys
):
    budgets, train = [], sandwich.train

    def counted(prior, model, training, seed, **options):
        budgets.append(training.cells)
        return train(prior, model, training, seed, **options)

    monkeypatch.setattr(sandwich, "train", counted)
    longer = run(copy, confirmation=SETTINGS["confirmation"] | {"budget_scale": 3})
    assert budgets == [3 * SETTINGS["training.cells"]] * 9
    assert longer.confirmed
    assert (longer.confirmation.judgements, longer.confirmation.comparison.challengers) == (2, 2)
    assert "3 times the trials' budget" in verdict(longer, capsys)
    assert "3 times the trials&#39; budget" in (copy / "report.html").read_text("utf-8")
    compare_priors([prior(4), prior(8)], copy, seeds=2, scheduler=scheduler)
    assert run(copy).confirmation.comparison == ranking.confirmation.comparison
    assert budgets == [3 * SETTINGS["training.cells"]] * (9 + 4)


def test_other_weights_are_not_confirmed(ranking, capsys):
    other = show_study(ranking.folder, {"objective.lambda_cal": 50})
    assert other.best is other.leader
    assert not other.to_json()["confirmed"]
    text = verdict(other, capsys)
    assert "Not confirmed under these weights" in text
    assert f"chose {ranking.confirmation.chosen.name}" in text
    assert show_study(ranking.folder, {"objective.lambda_cal": 0.5}).confirmed


def test_a_lucky_trial_loses_to_the_reference_and_the_test_tables_are_spared(run, tmp_path):
    starts = [wide(2)]
    run(tmp_path, 2, starts=starts, confirmation={"finalists": 0})
    path = tmp_path / "trials/0001/trial.json"
    trial = StudyFolder(tmp_path).read_trials()[1]
    write_json(path, trial.model_copy(update={"result": trial.result.model_copy(update={"J": 1})}))
    ranking = run(tmp_path, 2, starts=starts)
    assert (ranking.leader.number, ranking.best.number) == (1, 0)
    assert StudyFolder(tmp_path).choose(None).number == 0
    assert Prior.from_yaml(tmp_path / "best_prior.yaml").observation.features == (4, 4)
    assert (ranking.confirmation.verdict, ranking.confirmation.judgements) == ("no clear gain", 0)
    assert not list(tmp_path.rglob("*test.parquet"))


def test_a_finalist_that_breaches_a_guardrail_is_not_chosen(ranking):
    confirmation = ranking.confirmation
    marked = [
        candidate.model_copy(update={"breaches": ("too slow",)})
        if candidate is confirmation.chosen
        else candidate
        for candidate in confirmation.candidates
    ]
    chosen = confirmation.model_copy(update={"candidates": marked}).chosen
    assert chosen.validation.J < confirmation.chosen.validation.J


@pytest.fixture
def compare(ranking, scheduler):
    return lambda *priors: compare_priors(
        priors, ranking.folder, own_sizes=True, scheduler=scheduler
    )


def test_compare_gives_a_studys_verdict_wherever_the_reference_stands(ranking, compare):
    folder = StudyFolder(ranking.folder)
    priors = [folder.trial_path(number) / "prior.yaml" for number in (1, 2)]
    contest = compare(*priors, "reference")
    assert contest.baseline.name == "reference"
    assert contest.verdict == ranking.confirmation.verdict
    assert contest.comparison.J.value == pytest.approx(
        ranking.confirmation.comparison.J.value, abs=0.02
    )
    assert not {*contest.baseline.seeds} & {*ranking.confirmation.baseline.seeds}


def test_compare_judges_a_prior_that_is_behind_and_names_one_that_fails(compare):
    contest = compare(prior(12), prior(13), prior(2))
    assert (contest.judged.name, contest.chosen.name) == ("prior 3", "prior 1")
    assert contest.comparison.J.value < 0
    assert "diverged" in contest.candidates[1].reason
    with pytest.raises(ConfigError, match=r"No two priors.*\n.*prior 1: Training diverged"):
        compare(prior(13), prior(2))


def test_a_prior_meets_itself_on_other_seeds_and_on_a_users_table(cli, scheduler, tmp_path):
    x = np.random.default_rng(0).normal(size=(300, 3))
    pd.DataFrame(x).assign(y=x[:, 0] + x[:, 1] > 0).add_prefix("c").to_csv(
        tmp_path / "t.csv", index=False
    )
    options = ["--study", "smoke", "--seeds", 2, "--budget-scale", 0.25, "--scheduler", scheduler]
    done = cli(
        "compare", "reference", "reference", *options, "--table", "t.csv:cy", "--json", cwd=tmp_path
    )
    found = json.loads(done.stdout)
    assert (found["verdict"], found["judged"]) == ("no clear gain", "reference (2)")
    assert found["comparison"]["J"]["value"] != 0
    assert "new rows of this table only" in found["covers"]
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


RACING = {"early_stopping": 0.5, "startup_trials": 2, "confirmation": {"finalists": 0}}


def test_hopeless_trials_run_one_seed_and_a_resumed_study_stops_the_same(
    run, tmp_path, trained, scheduler, mlflow_runs
):
    ranking = run(tmp_path / "whole", 10, **RACING)
    stopped = [trial for trial in ranking.trials if trial.state == "PRUNED"]
    assert 0 < len(stopped) < 6
    assert len(trained) == 20 - len(stopped)
    assert ranking.trials[3].state == "COMPLETE"  # the worst, but a start
    assert ranking.ranked[-len(stopped) :] == sorted(stopped, key=lambda trial: -trial.estimate)
    runs = mlflow_runs(ranking.folder)[1]
    for trial in stopped:
        shown = ranking.to_json()["trials"][trial.number]
        assert [shown[name] for name in SCORES] == [None] * 5
        assert "J" not in runs[trial.number].data.metrics
        path = StudyFolder(ranking.folder).trial_path(trial.number) / "scores.parquet"
        assert set(objectives.read_scores(path)["seed"]) == {0}
    other = show_study(ranking.folder, {"objective.lambda_cal": 9}).to_json()
    assert other["trials"][stopped[0].number]["estimate"] is None
    recorded, again = rerun_trial(ranking.folder, stopped[0].number, scheduler=scheduler)
    assert (again.state, again.estimate) == ("PRUNED", recorded.estimate)

    run(tmp_path / "parts", stopped[0].number + 1, **RACING)
    resumed = run(tmp_path / "parts", 10, **RACING)
    assert resumed.to_json()["trials"] == ranking.to_json()["trials"]


def test_the_race_stops_its_share_and_projects_onto_js_scale(make_trial):
    race = Pruner(load_study("smoke", {"early_stopping": 0.25, "startup_trials": 5, "starts": []}))
    for number in range(5):
        assert race.projection(-9) is None
        race.add(make_trial(number, {}, number - 0.5).model_copy(update={"first_score": number}))
    assert race.projection(1) is None
    assert race.projection(0.9) == pytest.approx(0.4)
    assert [race.may_stop(number) for number in (0, 4, 5)] == [False, False, True]
    pareto = load_study("smoke", {"early_stopping": 0.5, "pareto": True})
    assert not Pruner(pareto).may_stop(99)
