"""The DAG, the layout, the node pipeline and the converters."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest
from scipy import special, stats

from dagzoo import Prior, sample_tasks
from dagzoo.blocks import MAX_NODES
from dagzoo.graph import nodes
from dagzoo.graph.layout import DRAWS_PER_NODE, categorical_share, sample_dag, sample_graph
from dagzoo.kernels.noise import distinct, normal, uniform
from dagzoo.kernels.primitives import lowest
from dagzoo.kernels.streams import Stream
from dagzoo.observation import converters
from dagzoo.shape import sample_shape

LAW = np.array([1.0, 0, 5, 1, 1])


def same_law(first, second):
    return stats.ks_2samp(first, second, method="asymp").pvalue > 1e-3


@pytest.mark.parametrize(("bias", "scale"), [(0, 0), (-2, 1)])
def test_edges_follow_the_cauchy_model(bias, scale):
    prior, rng = Prior(layout={"edge_bias": bias}, shift={"graph_scale": scale}), Stream(0)
    ours = np.array([[len(p) for p in sample_dag(rng, prior, 7)[0]] for _ in range(4000)])
    plain = np.random.default_rng(0)
    logits = sum(plain.standard_cauchy((4000, *shape)) for shape in [(1, 1), (7, 1), (1, 7)])
    edges = plain.random((4000, 7, 7)) < special.expit(logits + bias + np.log(2) * scale)
    degrees = np.triu(edges, 1).sum(axis=1)
    assert same_law(ours.sum(axis=1), degrees.sum(axis=1))
    assert same_law(ours[:, -1], degrees[:, -1])


def test_limits_on_depth_and_parents_hold():
    prior = Prior(layout={"edge_bias": 4, "max_depth": 3, "max_parents": 2})
    graphs = [sample_dag(Stream(key), prior, 20) for key in range(50)]
    for parents, depths in graphs:
        for node, own in enumerate(parents):
            assert len(set(own)) == len(own)
            assert all(parent < node for parent in own)
            assert depths[node] == max((depths[parent] + 1 for parent in own), default=0)
    assert max(max(depths) for _, depths in graphs) == 3
    assert max(len(own) for parents, _ in graphs for own in parents) == 2


def test_no_two_nodes_of_the_largest_graph_share_a_draw():
    assert 2 * MAX_NODES <= DRAWS_PER_NODE


def test_more_bias_and_more_nodes_only_add_edges():
    for key in range(20):
        before, _ = sample_dag(Stream(key), Prior(), 8)
        after, _ = sample_dag(Stream(key), Prior(layout={"edge_bias": 1}), 12)
        assert all(set(old) <= set(new) for old, new in zip(before, after[:8], strict=True))


def test_categorical_share_follows_its_beta_law():
    plain, rng = np.random.default_rng(0), Stream(0)
    t, s = plain.random(3000), 10 ** plain.uniform(-1, 4, 3000)
    ours = np.array([categorical_share(rng, 0.2, 0.7) for _ in range(3000)])
    assert same_law(ours.round(3), (0.2 + 0.5 * plain.beta(s * t, s * (1 - t))).round(3))


def test_default_layouts():
    prior, rng = Prior(), Stream(0)
    graphs = [sample_graph(rng, prior, sample_shape(rng, prior, 1)) for _ in range(2000)]
    assert {len(graph.parents) for graph in graphs} == set(range(2, 33))
    slices = Counter(pair for g in graphs for pair in zip(g.categories, g.widths, strict=True))
    narrow = {(c, width) for c in range(3, 10) for width in range(1, c + 1)}
    assert set(slices) == {(0, 1), (2, 2), *narrow}
    assert slices[4, 4] / sum(slices[4, w] for w in range(1, 5)) == pytest.approx(0.5, abs=0.03)
    apart = [g.ancestors([g.target_node]).isdisjoint(g.ancestors(g.feature_nodes)) for g in graphs]
    assert np.mean(apart) == pytest.approx(0.1, abs=0.025)


def test_root_kinds():
    base = {kind: root(Stream(0), LAW, 3, 5000) for kind, root in nodes.ROOTS.items()}
    for draws, law in [
        (base["normal"].ravel(), stats.norm),
        (base["uniform"].ravel(), stats.uniform(-1, 2)),
        (np.linalg.norm(base["unit_ball"], axis=0) ** 3, stats.uniform),
        (base["unit_ball"][0] / np.linalg.norm(base["unit_ball"], axis=0), stats.uniform(-1, 2)),
        (stats.zscore(base["normal_cov"][0]), stats.norm),
    ]:
        assert stats.kstest(draws, law.cdf).pvalue > 1e-3
    assert np.abs(np.corrcoef(base["normal_cov"]) - np.eye(3)).max() > 0.2


@pytest.mark.parametrize(
    ("kind", "reduce"),
    [("sum", np.sum), ("product", np.prod), ("max", np.max), ("logsumexp", special.logsumexp)],
)
def test_aggregation(kind, reduce):
    terms = [normal(key, 3, 50, 4.0) for key in range(4)]
    total = terms[0].copy()
    for term in terms[1:]:
        nodes.AGGREGATIONS[kind](total, term)
    np.testing.assert_allclose(total, reduce(np.array(terms), axis=0), rtol=1e-4, atol=1e-4)


def test_half_of_the_nodes_with_several_parents_concatenate():
    prior = Prior(
        layout={"nodes": 6},
        observation={"features": 8},
        task={"kind": "regression", "train_rows": 24, "test_rows": 8},
    )
    inputs = Counter(
        n["input"] for t in sample_tasks(prior, 300, 0) for n in t.metadata["mechanisms"]
    )
    for counts in (
        [inputs[kind] for kind in nodes.ROOTS],
        [inputs[kind] for kind in nodes.AGGREGATIONS],
        [inputs["concatenation"], sum(inputs[kind] for kind in nodes.AGGREGATIONS)],
    ):
        assert stats.chisquare(counts).pvalue > 1e-3


def test_weighing_leaves_rows_of_mean_norm_one():
    z, weights = normal(0, 4, 50, 1.0), uniform(1, 1, 4)
    expected = z * weights.T / np.linalg.norm(z * weights.T, axis=0).mean()
    nodes.weigh(z, weights)
    np.testing.assert_allclose(z, expected, rtol=1e-5)


@pytest.mark.parametrize("emit", [0.0, 1.0])
def test_numeric_converter_warps_half_of_the_columns(emit):
    raw, warps = normal(0, 1, 50, 1.0)[0], 0
    for key in range(200):
        state, out = raw.copy(), np.empty_like(raw)
        converters.convert_numeric(key, state, out, emit)
        coin, *draws = uniform(key, 1, 3)[0].astype(float)
        a, b = 0.2 * 25 ** np.array(draws)
        expected = 1 - (1 - ((raw - raw.min()) / np.ptp(raw)) ** a) ** b if coin < 0.5 else raw
        np.testing.assert_allclose(out if emit else state, expected, atol=1e-3)
        np.testing.assert_array_equal(state if emit else out, raw)
        warps += coin < 0.5
    assert 70 < warps < 130


def keys_of(pair):
    return islice((key for key in range(999) if int(7 * uniform(key, 1, 1)[0, 0]) == pair), 3)


@pytest.mark.parametrize("pair", converters.PAIRS[: converters.SOFTMAX_INPUT])
def test_neighbour_labels_and_what_children_see(pair):
    for key in keys_of(pair):
        view = normal(0, 2, 60, 1.0)
        centres = view[:, distinct(Stream(key).child(0).key(), 4, 60)]
        p = 0.5 * 8 ** uniform(key, 1, 2)[0, 1]
        expected = (np.abs(view[:, None] - centres[:, :, None]) ** p).sum(axis=0).argmin(axis=0)
        labels = lowest(converters.category_costs(key, view, view, 4))
        np.testing.assert_array_equal(labels, expected)
        seen = [view.copy(), [labels, labels], centres[:, labels], centres[:, labels]][pair]
        assert converters.write_back(key, view, labels, 4) == (pair == converters.CENTER_RANDOM_FN)
        np.testing.assert_array_equal(view, seen)


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("pair", converters.PAIRS[converters.SOFTMAX_INPUT :])
def test_softmax_labels_and_what_children_see(pair, width):
    for key in keys_of(pair):
        view = np.tile(normal(0, width, 5, 1.0), 4000)
        projection = np.eye(3) if width == 3 else normal(Stream(key).child(0).key(), 3, width, 1.0)
        _, sharpness, *offsets = uniform(key, 5, 1).astype(float)
        logits = 0.1 * 100**sharpness * stats.zscore(projection @ view, axis=1)
        chances = special.softmax(logits + np.log(np.array(offsets) + 1e-4), axis=0)[:, :5]
        labels = lowest(converters.category_costs(key, view, view, 3))
        shares = [(labels == k).reshape(-1, 5).mean(axis=0) for k in range(3)]
        np.testing.assert_allclose(shares, chances, atol=0.03)
        points = normal(Stream(key).child(2).key(), width, 3, 1.0)
        seen = [view.copy(), [labels] * width, points[:, labels]][pair - converters.SOFTMAX_INPUT]
        assert not converters.write_back(key, view, labels, 3)
        np.testing.assert_array_equal(view, seen)
