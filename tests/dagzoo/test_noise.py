"""Streams, elementary functions and noise, against their exact values and laws."""

import numba
import numpy as np
import pytest
from scipy import stats

from dagzoo import Prior
from dagzoo.kernels import elementary
from dagzoo.kernels.noise import MULTIPLIER, distinct, gumbel, noise, normal, resolve_noise, uniform
from dagzoo.kernels.primitives import distances, lowest, softmax, standardized
from dagzoo.kernels.streams import Stream


def law(**mechanism):
    return resolve_noise(Stream(0), Prior(mechanism=mechanism))[1]


def follows(draws, cdf):
    return stats.kstest(np.ravel(draws), cdf).pvalue > 1e-3


def test_elementary_functions_keep_their_stated_error():
    @numba.njit
    def evaluate(x, out):
        for i in range(len(x)):
            out[i] = elementary.log2(abs(x[i])), elementary.exp2(x[i]), elementary.cos_turns(x[i])

    x, out = np.linspace(-30, 30, 20_000, dtype=np.float32), np.empty((20_000, 3))
    evaluate(x, out)
    x = x.astype(float)
    np.testing.assert_allclose(out[:, 0], np.log2(np.abs(x)), rtol=0, atol=2e-5)
    np.testing.assert_allclose(out[:, 1], 2**x, rtol=3e-6)
    np.testing.assert_allclose(out[:, 2], np.cos(2 * np.pi * x), rtol=0, atol=2e-6)


def test_a_child_stream_ignores_what_its_parent_has_drawn():
    used = Stream(5)
    used.random()
    assert used.child(1).random() == Stream(5).child(1).random() != Stream(5).child(2).random()


def test_scalar_draws_follow_their_laws_and_reach_both_ends():
    rng = Stream(1)
    assert follows([rng.child(i).random() for i in range(5000)], stats.uniform.cdf)
    assert follows([rng.log_uniform(0.1, 10) for _ in range(5000)], stats.loguniform(0.1, 10).cdf)
    assert follows([rng.spread(0.8) for _ in range(5000)], stats.uniform(0.6, 0.4).cdf)
    assert {rng.integer(2, 5) for _ in range(200)} == {2, 3, 4, 5}
    assert {rng.log_integer(2, 5) for _ in range(200)} == {2, 3, 4, 5}


def test_draws_of_neighbouring_keys_and_counters_are_uncorrelated():
    draws = np.vstack([normal(key, 1, 20_000, 1.0) for key in range(8)])
    series = np.vstack([draws, np.roll(draws, 1, axis=1), np.roll(draws, 10_000, axis=1) ** 2])
    assert np.abs(np.corrcoef(series) - np.eye(24)).max() < 0.03


def mixture_cdf(x):
    return (stats.norm.cdf(x) + 2 * stats.laplace.cdf(x) + 5 * stats.t.cdf(x, 2.5)) / 8


@pytest.mark.parametrize(
    ("settings", "cdf"),
    [
        ({}, stats.norm.cdf),
        ({"noise_scale": 3}, stats.norm(scale=3).cdf),
        ({"noise_family": "laplace", "noise_scale": 2}, stats.laplace(scale=2).cdf),
        ({"noise_family": "student_t"}, stats.t(5).cdf),
        ({"noise_family": "student_t", "student_df": 100}, stats.t(100).cdf),
        (
            {
                "noise_family": "mixture",
                "mixture_scope": "element",
                "noise_mixture": {"gaussian": 1, "laplace": 2, "student_t": 5},
                "student_df": 2.5,
            },
            mixture_cdf,
        ),
    ],
)
def test_noise_follows_its_family(settings, cdf):
    assert follows(noise(3, law(**settings), 301, 333), cdf)


def test_uniform_and_gumbel_arrays_follow_their_laws():
    assert follows(uniform(1, 100, 500), stats.uniform.cdf)
    assert follows(gumbel(1, 100, 500), stats.gumbel_r.cdf)


def test_every_order_of_distinct_indices_is_as_likely():
    pairs, counts = np.unique([distinct(k, 2, 4) for k in range(3000)], axis=0, return_counts=True)
    assert len(pairs) == 12
    assert stats.chisquare(counts).pvalue > 1e-3


def test_a_dataset_mixture_picks_one_family_by_weight():
    weights = {"gaussian": 0, "laplace": 1, "student_t": 3}
    prior = Prior(mechanism={"noise_family": "mixture", "noise_mixture": weights})
    names = [resolve_noise(Stream(key), prior)[0] for key in range(2000)]
    assert set(names) == {"laplace", "student_t"}
    assert names.count("laplace") / 2000 == pytest.approx(0.25, abs=0.03)


def test_variance_scale_doubles_the_variance_at_one():
    _, scaled = resolve_noise(Stream(0), Prior(shift={"variance_scale": 1}))
    assert scaled[MULTIPLIER] ** 2 == pytest.approx(2)


def test_standardising_sanitises_and_leaves_constants_at_zero():
    x = normal(0, 3, 37, 5.0)
    x[0, :3], x[2] = (np.nan, np.inf, -3e7), 0.1
    clean = np.nan_to_num(x[:2].astype(float)).clip(-1e6, 1e6)
    result = standardized(x)
    np.testing.assert_allclose(result[:2], stats.zscore(clean, axis=1, ddof=1), atol=1e-5)
    assert not result[2].any()


def test_full_importance_only_centres():
    x = normal(0, 3, 50, 5.0)
    np.testing.assert_allclose(standardized(x.copy(), 1.0), x - x.mean(1)[:, None], atol=1e-3)


@pytest.mark.parametrize("p", [0.5, 1.0, 2.7, 4.0])
def test_distances_keep_their_stated_error(p):
    x = normal(0, 1, 500, 1.0) ** 3
    exact = np.abs(x.astype(float) - x[:, :7].T) ** p
    np.testing.assert_allclose(distances(x, x[:, :7].copy(), p), exact, rtol=5e-4, atol=1e-18)


def test_reductions_across_columns_match_numpy():
    x = normal(0, 9, 77, 20.0).round()
    np.testing.assert_array_equal(lowest(x), x.argmin(axis=0))
    weights = np.exp(x.astype(float))
    np.testing.assert_allclose(softmax(x), weights / weights.sum(axis=0), atol=1e-5)
