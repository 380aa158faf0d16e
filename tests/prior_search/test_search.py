import optuna
import pytest

from dagzoo import ConfigError
from prior_search.folder import sqlite_url
from prior_search.loading import load_study
from prior_search.search import open_search

BIAS = "layout.edge_bias"


def study_of(space, **settings):
    return load_study("smoke", {"space": space, "startup_trials": 4, **settings})


@pytest.fixture
def explore(tmp_path, make_trial):
    """Opens the search and finishes trials up to `total`, as a driver with one worker would."""

    def explore(study, finished, total, score=lambda point: (point[BIAS],), name="optuna.db"):
        with open_search(study, tmp_path / name, finished) as search:
            for number in sorted(set(range(total)) - set(finished)):
                if number == len(search.points):
                    search.ask()
                point = search.points[number]
                finished[number] = make_trial(number, point, *score(point))
                search.tell(finished[number])
            return search.points

    return explore


def stored(path):
    return optuna.load_study(study_name=None, storage=sqlite_url(path)).trials


@pytest.mark.parametrize("sampler", ["tpe", "gp", "random"])
def test_a_search_that_is_interrupted_gives_the_same_points(explore, tmp_path, sampler):
    study = load_study("smoke", {"sampler": sampler, "startup_trials": 3})
    whole, finished = explore(study, {}, 5, name="whole.db"), {}
    for total in (1, 3, 4):
        explore(study, finished, total)
        with open_search(study, tmp_path / "optuna.db", finished) as search:
            search.ask()  # and the driver is killed
    assert explore(study, finished, 5) == whole
    assert len({point[BIAS] for point in whole}) == 5
    assert [trial.state.name for trial in stored(tmp_path / "optuna.db")] == ["COMPLETE"] * 5


def test_another_seed_gives_other_points(explore):
    first, second = (
        explore(load_study("smoke", {"seed": seed}), {}, 2, name=f"{seed}.db") for seed in (0, 1)
    )
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_a_result_that_was_written_but_not_told_is_told_on_resume(explore, make_trial, tmp_path):
    study, finished = load_study("smoke"), {}
    with open_search(study, tmp_path / "optuna.db", finished) as search:
        finished[0] = make_trial(search.ask(), search.points[0], 0.25)
    explore(study, finished, 1)
    assert [trial.value for trial in stored(tmp_path / "optuna.db")] == [0.25]


def test_a_deleted_store_is_rebuilt_and_a_damaged_one_is_named(explore, tmp_path):
    study, finished, path = load_study("smoke"), {}, tmp_path / "optuna.db"
    explore(study, finished, 4)
    before = [(trial.params, trial.value) for trial in stored(path)]
    path.write_text("not a database" * 100)
    with pytest.raises(ConfigError, match=r"optuna\.db.*delete it"):
        explore(study, finished, 4)
    path.unlink()
    explore(study, finished, 4)
    assert [(trial.params, trial.value) for trial in stored(path)] == before


@pytest.mark.parametrize(
    ("outcome", "state"), [((None,), "FAIL"), ((9.0, 0.5), "COMPLETE")], ids=["fails", "breaches"]
)
def test_the_sampler_leaves_a_region_that_cannot_win(explore, tmp_path, outcome, state):
    """J rises right up to the region, so a sampler that was not told would keep going there."""
    study = study_of({BIAS: {"low": -8, "high": 8}}, **{"objective.guardrails.max_cal": 0.1})
    points = explore(study, {}, 30, lambda point: outcome if point[BIAS] > 0 else (point[BIAS],))
    # Told only FAIL, Optuna's TPE puts 19 or 20 of these 20 there.
    assert sum(point[BIAS] > 0 for point in points[10:]) < 15
    inside = [trial for trial in stored(tmp_path / "optuna.db") if trial.params[BIAS] > 0]
    assert {trial.state.name for trial in inside} == {state}


def test_ranges_and_choices_keep_their_types_through_the_store(explore, tmp_path):
    space = {
        "layout.nodes": {"choices": [[1, 4], [2, 32]]},
        "layout.max_depth": {"choices": [None, 2]},
        "layout.max_parents": {"low": 1, "high": 9},
        BIAS: {"low": 1, "high": 2},
        "mechanism.noise_scale": {"low": 0.01, "high": 10, "log": True},
    }
    study, finished = study_of(space, sampler="random"), {}
    points = explore(study, finished, 12)
    assert explore(study, finished, 12) == points
    # The reference is trial 0 even where the space leaves it out.
    assert (points[0][BIAS], points[0]["layout.max_parents"]) == (0, None)
    drawn = [study.prior_at(point) for point in points[1:]]
    assert {prior.layout.nodes for prior in drawn} == {(1, 4), (2, 32)}
    assert {prior.layout.max_depth for prior in drawn} == {None, 2}
    assert all(type(point["layout.max_parents"]) is int for point in points[1:])
    assert all(1 < prior.layout.edge_bias < 2 for prior in drawn)
    assert stored(tmp_path / "optuna.db")[1].distributions["mechanism.noise_scale"].log
