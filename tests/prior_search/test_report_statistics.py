"""What the report infers: the effects of fields, and the noise band."""

from pathlib import Path

import numpy as np
import pytest

from objectives import Objective
from prior_search.record.results import Ranking
from prior_search.report.axes import Axis
from prior_search.report.history import history
from prior_search.report.importance import importance
from prior_search.settings.space import Choices, Interval

PAIRS = [[2, 4], [2, 10], [5, 10]]
SPACE = {
    "a.rises": Interval(low=0, high=1),
    "a.falls": Interval(low=1, high=100, log=True),
    "b.peak": Interval(low=0, high=1),
    "b.trough": Interval(low=0, high=1),
    "c.choice": Choices(choices=PAIRS),
    "d.whole": Interval(low=1, high=2),
} | {f"d.idle{index}": Interval(low=0, high=1) for index in range(19)}


def planted(x):
    bends = 8 * (x[3] - 0.5) ** 2 - 8 * (x[2] - 0.4) ** 2
    return 3 * x[0] - 2 * x[1] + bends + 1.5 * (x[4] > 2 / 3)


@pytest.fixture
def simulate(make_trial):
    """Trials of a search that, like TPE, crowds around its best ones after the first 20."""

    def simulate(effect, seed, count=100, noise=0.4):
        rng, places, scores, trials = np.random.default_rng(seed), [], [], []
        for number in range(1, count + 1):
            x = rng.random(len(SPACE))
            if number > 20:
                x = (places[rng.choice(np.argsort(scores)[-10:])] + (x - 0.5) * 0.7).clip(0, 0.999)
            values = [x[0], 100 ** x[1], *x[2:4], PAIRS[int(3 * x[4])], 1 + round(x[5]), *x[6:]]
            places.append(x)
            scores.append(effect(x) + noise * rng.standard_t(5))
            trials.append(make_trial(number, dict(zip(SPACE, values, strict=True)), scores[-1]))
        return trials

    return simulate


def test_planted_effects_are_found_with_their_direction_and_size(simulate):
    invented = 0
    for seed in range(5):
        found = importance(SPACE, simulate(planted, seed))
        clear = {effect.path: effect for effect in found.effects if effect.clear}
        for path in list(SPACE)[:5]:
            assert clear[path].shape == path.partition(".")[2]
        assert clear["c.choice"].values[clear["c.choice"].best] == [5, 10]
        assert clear["b.peak"].values[clear["b.peak"].best] == pytest.approx(0.4, abs=0.15)
        assert found.blocks["a"].value == pytest.approx(5, rel=0.25)
        assert (found.blocks["d"] is None) == (len(clear) == 5)
        invented += len(clear) - 5
    assert invented <= 1  # of 100 idle fields


def test_pure_noise_shows_no_effect(simulate):
    studies = [importance(SPACE, simulate(lambda x: 0, seed)) for seed in range(10)]
    assert all(len(study.effects) == len(SPACE) for study in studies)
    assert not [effect.path for study in studies for effect in study.effects if effect.clear]


def test_a_collapsed_trial_does_not_hide_the_effects(simulate, make_trial):
    trials = simulate(planted, 0)
    trials[50] = make_trial(51, trials[50].params, -1000)
    largest = importance(SPACE, trials).effects[0]
    assert largest.clear
    assert largest.path in list(SPACE)[:5]


def test_an_exact_fit_is_found_exactly(simulate):
    first, second, *_ = importance(SPACE, simulate(lambda x: x[0], 0, noise=0)).effects
    assert (first.path, first.gain.value) == ("a.rises", pytest.approx(np.ptp(first.values), 1e-3))
    assert not second.clear


def test_too_few_or_equal_trials_give_no_effects(simulate):
    few = importance(SPACE, simulate(planted, 0, count=34))
    assert (few.trials, few.needed, few.effects) == (34, 35, [])
    assert importance(SPACE, simulate(lambda x: 1, 0, count=40, noise=0)).effects == []


def test_pruned_trials_count_and_those_outside_the_space_do_not(make_trial):
    trials = [make_trial(number, {"a.x": number / 20}, number % 2) for number in range(24)]
    trials[1] = make_trial(1, {"a.x": 0.5}, None)
    trials[2] = trials[2].model_copy(update={"result": None, "projected": 0.0})
    assert importance({"a.x": Interval(low=0, high=1)}, trials).trials == len(range(2, 21))


def test_the_noise_band_holds_an_equal_prior_19_times_in_20(make_trial):
    rng, blank, inside = np.random.default_rng(0), make_trial(0, {}, 0), []
    for _ in range(1000):
        trials = []
        for number, seeds in enumerate(rng.normal(size=(4, 2))):
            scores = {"J": seeds.mean(), "standard_error": seeds.std(ddof=1) / np.sqrt(2)}
            changes = {"result": blank.result.model_copy(update=scores), "seeds": blank.seeds * 2}
            trials.append(blank.model_copy(update={"number": number, **changes}))
        noise = history(Ranking(Path(), "study", Objective(), tuple(trials)), None).noise
        inside.append(abs(trials[1].result.J - trials[0].result.J) < noise)
    assert np.mean(inside) == pytest.approx(0.95, abs=0.02)


def test_a_collapsed_trial_does_not_flatten_the_others(make_trial):
    scores = [*np.linspace(0.3, 0.4, 20), -5]
    trials = tuple(make_trial(number, {}, score) for number, score in enumerate(scores))
    axis = history(Ranking(Path(), "study", Objective(), trials), None).scores
    assert (axis.low > 0.25, axis.y(-5)) == (True, "100.00")


@pytest.mark.parametrize(
    "values", [[], [0.3], [-1e-7, 2e-7], [-0.031, 0.12], [0, 1999], [7, 7.001]]
)
def test_ticks_are_distinct_and_say_where_they_stand(values):
    ticks = Axis(values).ticks
    assert len(ticks) >= 2
    assert [float(label.replace("−", "-")) for label in ticks.values()] == pytest.approx([*ticks])
