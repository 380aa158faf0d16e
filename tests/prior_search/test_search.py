import numpy as np
import optuna
import pytest

from dagzoo import ConfigError
from prior_search.record.folder import StudyFolder, sqlite_url
from prior_search.record.results import Ranking
from prior_search.search.asking import open_search
from prior_search.search.finalists import choose_finalists
from prior_search.settings.loading import load_study
from prior_search.settings.study import SAMPLERS

BIAS = "layout.edge_bias"


def study_of(space, **settings):
    return load_study("smoke", {"space": space, "startup_trials": 4, **settings})


@pytest.fixture
def explore(tmp_path, make_trial):
    """Opens the search and finishes trials up to `total`, as a driver with one worker would."""

    def explore(study, finished, total, score=lambda point: (point[BIAS],), name="."):
        (tmp_path / name).mkdir(exist_ok=True)
        with open_search(study, StudyFolder(tmp_path / name), finished) as search:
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


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_search_that_is_interrupted_gives_the_same_points(explore, tmp_path, sampler):
    study = load_study("smoke", {"sampler": sampler, "startup_trials": 3})
    whole, finished = explore(study, {}, 5, name="whole"), {}
    for total in (1, 3, 4):
        explore(study, finished, total)
        with open_search(study, StudyFolder(tmp_path), finished) as search:
            search.ask()  # and the driver is killed
    assert explore(study, finished, 5) == whole
    assert len({point[BIAS] for point in whole}) == 5
    assert [trial.state.name for trial in stored(tmp_path / "optuna.db")] == ["COMPLETE"] * 5


def test_another_seed_gives_other_points(explore):
    first, second = (
        explore(load_study("smoke", {"seed": seed}), {}, 2, name=str(seed)) for seed in (0, 1)
    )
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_a_result_that_was_written_but_not_told_is_told_on_resume(explore, make_trial, tmp_path):
    study, finished = load_study("smoke"), {}
    with open_search(study, StudyFolder(tmp_path), finished) as search:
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
@pytest.mark.parametrize("sampler", ["additive", "tpe", "cmaes"])
def test_the_sampler_leaves_a_region_that_cannot_win(explore, tmp_path, outcome, state, sampler):
    """J rises right up to the region, so a sampler that was not told would keep going there."""
    study = study_of(
        {BIAS: {"low": -8, "high": 8}}, **{"objective.guardrails.max_cal": 0.1, "sampler": sampler}
    )
    points = explore(study, {}, 30, lambda point: outcome if point[BIAS] > 0 else (point[BIAS],))
    # Told only FAIL, Optuna's TPE puts 19 or 20 of these 20 there.
    assert sum(point[BIAS] > 0 for point in points[10:]) < 15
    inside = [trial for trial in stored(tmp_path / "optuna.db") if trial.params[BIAS] > 0]
    assert {trial.state.name for trial in inside} == {state}


@pytest.mark.parametrize("sampler", ["random", "qmc"])
def test_ranges_and_choices_keep_their_types_through_the_store(explore, tmp_path, sampler):
    space = {
        "layout.nodes": {"choices": [[1, 4], [2, 32]]},
        "layout.max_depth": {"choices": [None, 2]},
        "layout.max_parents": {"low": 1, "high": 9},
        BIAS: {"low": 1, "high": 2},
        "mechanism.noise_scale": {"low": 0.01, "high": 10, "log": True},
    }
    study, finished = study_of(space, sampler=sampler), {}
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


HILL = {
    BIAS: {"low": -4, "high": 4},
    "layout.max_parents": {"low": 1, "high": 64, "log": True},
    "mechanism.noise_family": {"choices": ["gaussian", "laplace", "student_t"]},
    "mechanism.tilt": {"low": -2, "high": 2},
}


def height(point):
    """At most 0. The tilt means nothing."""
    parents = np.log2(point["layout.max_parents"] or 64)
    family = point["mechanism.noise_family"] != "laplace"
    return -((point[BIAS] - 2) ** 2) / 16 - (parents - 2) ** 2 / 16 - family / 2


@pytest.mark.parametrize(("sampler", "least"), [("additive", -0.1), ("cmaes", -0.8)])
def test_the_sampler_climbs_a_noisy_hill(explore, sampler, least):
    """Points drawn at random stand at -1.2 on average."""
    noise, study = np.random.default_rng(0), study_of(HILL, sampler=sampler, startup_trials=8)
    points = explore(study, {}, 45, lambda point: (height(point) + noise.normal(0, 0.05),))
    assert np.median([height(point) for point in points[-10:]]) > least
    assert len({str(point) for point in points}) == len(points)


@pytest.mark.parametrize("sampler", ["additive", "tpe", "cmaes", "random"])
def test_no_point_comes_again_until_the_space_is_used_up(explore, sampler):
    space = {BIAS: {"choices": [1, 2, 3]}, "layout.nodes.max": {"low": 2, "high": 5}}
    points = explore(study_of(space, sampler=sampler), {}, 14)
    assert len({str(point) for point in points[1:13]}) == 12


def test_the_additive_sampler_stays_at_a_peak_that_it_has_found(explore):
    study = study_of({BIAS: {"low": -8, "high": 8}})
    points = explore(study, {}, 25, lambda point: (-((point[BIAS] + 4) ** 2),))
    assert all(abs(point[BIAS] + 4) < 1.5 for point in points[15:])


def test_finalists_differ_from_each_other_and_from_the_baseline(make_trial, tmp_path):
    study = study_of(
        {BIAS: {"choices": [0, 1, 2]}}, baseline="reference", **{"confirmation.finalists": 3}
    )
    trials = [make_trial(n, {BIAS: bias}, -bias) for n, bias in enumerate([0, 0, 1, 1, 2])]
    ranking = Ranking(tmp_path, "few", study.objective, tuple(trials))
    assert [trial.params[BIAS] for trial in choose_finalists(study, ranking)] == [1, 2]


def test_quasi_random_points_fill_a_range_evenly(explore):
    points = explore(study_of({BIAS: {"low": 0, "high": 8}}, sampler="qmc"), {}, 9)
    assert sorted(int(point[BIAS]) for point in points[1:]) == list(range(8))


def test_starting_priors_come_first_and_take_what_they_lack_from_the_reference(explore):
    study, finished = study_of(HILL, starts=[{BIAS: 3}, {"layout.max_parents": 2}]), {}
    points = explore(study, finished, 8, lambda point: (height(point),))
    assert points[1] == points[0] | {BIAS: 3}
    assert points[2] == points[0] | {"layout.max_parents": 2}
    assert explore(study, finished, 8) == points


@pytest.mark.parametrize("sampler", ["additive", "tpe"])
def test_a_pareto_search_lowers_the_terms_that_should_be_low(explore, tmp_path, sampler):
    study = study_of({BIAS: {"low": 0, "high": 1}}, pareto=True, sampler=sampler)
    points = explore(study, {}, 20, lambda point: (0.5, point[BIAS]))
    assert np.median([point[BIAS] for point in points[10:]]) < 0.25
    assert stored(tmp_path / "optuna.db")[3].values[1] == pytest.approx(points[3][BIAS])


def test_finalists_are_the_leader_and_the_trial_that_the_others_speak_for(make_trial, tmp_path):
    study = study_of({BIAS: {"low": 0, "high": 8}}, **{"confirmation.finalists": 2})
    trials = [make_trial(n, {BIAS: n / 5}, n / 8 - (n == 40)) for n in range(41)]
    trials[0], trials[15] = make_trial(0, {BIAS: 0}, 9.0), make_trial(15, {BIAS: 3}, 5.5)
    ranking = Ranking(tmp_path, "hill", study.objective, tuple(trials))
    assert [trial.number for trial in choose_finalists(study, ranking)] == [15, 40]
