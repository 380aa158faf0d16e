"""Section 4: the node pipeline, run only on the nodes that an emitted column depends on."""

from typing import Any

import numpy as np

from dagzoo.graph.layout import Graph
from dagzoo.kernels.compiling import Floats, f32, kernel
from dagzoo.kernels.elementary import LOG2_E, exp2, log2
from dagzoo.kernels.noise import Law, noise, normal, uniform
from dagzoo.kernels.primitives import FLOOR, standardized
from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms.choice import Mechanisms
from dagzoo.mechanisms.matrices import random_weights
from dagzoo.observation.converters import emit_features
from dagzoo.prior import Prior
from dagzoo.shape import Shape
from dagzoo.targets.clusters import class_shares, clustered, draw_classes, noisy_view
from dagzoo.targets.labels import GivenTarget, ScoredTarget, Target
from dagzoo.targets.rules import rule
from dagzoo.targets.scores import FACTOR_BLURS, additive, draw_factors, ensemble, of_factors


def normal_root(rng: Stream, law: Law, width: int, rows: int) -> Floats:
    return noise(rng.key(), law, width, rows)


def uniform_root(rng: Stream, law: Law, width: int, rows: int) -> Floats:
    return 2 * uniform(rng.key(), width, rows) - f32(1)  # type: ignore[no-any-return]


def unit_ball_root(rng: Stream, law: Law, width: int, rows: int) -> Floats:
    v = normal(rng.key(), width, rows, 1.0)
    lengths = np.sqrt(np.einsum("qi,qi->i", v, v)) + 1e-30
    v *= np.exp(np.log(uniform(rng.key(), 1, rows)) / width) / lengths
    return v


def normal_cov_root(rng: Stream, law: Law, width: int, rows: int) -> Floats:
    mixing = noise(rng.key(), law, width, width)
    mixing *= random_weights(rng.key(), law, width, 1, 1)
    return mixing.dot(noise(rng.key(), law, width, rows))  # type: ignore[no-any-return]


@kernel
def _log_add_exp(total: Floats, term: Floats) -> None:
    a, b = total.ravel(), term.ravel()
    for i in range(a.size):
        correction = log2(f32(1) + exp2(f32(-LOG2_E) * abs(a[i] - b[i]))) * f32(1 / LOG2_E)
        a[i] = max(a[i], b[i]) + correction


ROOTS = {
    "normal": normal_root,
    "uniform": uniform_root,
    "unit_ball": unit_ball_root,
    "normal_cov": normal_cov_root,
}
OF_COLUMNS = {"additive": additive, "ensemble": ensemble, "rule": rule}
# Each folds a term into a running total.
AGGREGATIONS = {
    "sum": lambda total, term: np.add(total, term, total),
    "product": lambda total, term: np.multiply(total, term, total),
    "max": lambda total, term: np.maximum(total, term, out=total),
    "logsumexp": _log_add_exp,
}


@kernel
def weigh(z: Floats, weights: Floats) -> None:
    """Multiply columns by their weights, then divide by the mean norm of a row."""
    columns, rows = z.shape
    squares, total = np.empty(rows, np.float32), f32(0)
    for i in range(rows):
        squares[i] = 0
    for q in range(columns):
        weight = weights[0, q]
        for i in range(rows):
            squares[i] += (z[q, i] * weight) * (z[q, i] * weight)
    for i in range(rows):
        total += np.sqrt(squares[i])
    for q in range(columns):
        factor = weights[0, q] / max(total / f32(rows), f32(FLOOR))
        for i in range(rows):
            z[q, i] *= factor


class Nodes:
    """One draw of a graph's latent states. Every node has its own stream, so order is free."""

    target: Target

    def __init__(
        self,
        rng: Stream,
        prior: Prior,
        shape: Shape,
        graph: Graph,
        mechanisms: Mechanisms,
        signal: list[int],  # the columns that a rule may read
    ) -> None:
        self.signal = signal
        self.rng, self.prior, self.shape, self.graph = rng, prior, shape, graph
        self.mechanisms, self.law = mechanisms, mechanisms.law
        self.rows = shape.train_rows + shape.test_rows
        self.features = np.empty((shape.columns, self.rows), f32)
        self.needed = graph.ancestors([*graph.feature_nodes, graph.target_node])
        self.feeding = {parent for node in self.needed for parent in graph.parents[node]}
        self.feature_widths = dict.fromkeys(self.needed, 0)
        for node, width in zip(graph.feature_nodes, graph.widths, strict=True):
            self.feature_widths[node] += width
        self.states: dict[int, Floats] = {}
        self.records: dict[int, dict[str, Any]] = {}

    def evaluate(self, nodes: set[int]) -> None:
        """Run those of `nodes` that have not run; the set must hold its own ancestors."""
        for node in sorted(nodes - self.records.keys()):
            apart = node == self.graph.target_node and self.shape.target != "node"
            (self._run_target if apart else self._run)(self.rng.child(node), node)

    def work(self) -> float:
        """A rough cost of what has run: five million is about a second."""
        mechanisms = sum(len(record["families"]) + 2 for record in self.records.values())
        return mechanisms * (self.rows + 256) * (1 + self.shape.columns / 64)

    def _run_target(self, rng: Stream, node: int) -> None:
        """The target's own node: a cause of every root, or an effect of the columns."""
        kind, classes = self.shape.target, self.shape.classes
        width = 1 if self.shape.ordinal else max(1, classes)
        if kind == "clusters":
            y = draw_classes(rng, classes, self.rows, self.prior.task.imbalance)
            kind, self.target = "class", GivenTarget(y, classes)
        else:
            # One score gives ordered classes, and any two classes are ordered.
            width = rng.pick((1, width)) if kind == "rule" else width if width > 2 else 1
            if kind == "factors":
                self.states[node] = draw_factors(rng, self.rows)
                score = of_factors(rng, self.states[node], width)
            else:
                categories = [self.graph.categories[q] for q in self.signal]
                score = OF_COLUMNS[kind](rng, self.features[self.signal], categories, width)
            self.target = self._read(rng, score, converted=kind == "rule")
        self.records[node] = {"node": node, "input": kind, "families": [], "width": width}

    def _read(self, rng: Stream, latent: Floats, converted: bool = True) -> Target:
        classes = self.shape.classes
        if not classes or (converted and not self.shape.ordinal):
            return Target(rng.key(), self.prior, latent, classes)
        shares = class_shares(rng, classes, self.prior.task.imbalance)
        return ScoredTarget(latent[:1] if self.shape.ordinal else latent, shares)

    def _run(self, rng: Stream, node: int) -> None:
        graph, settings, feeds = self.graph, self.prior.mechanism, node in self.feeding
        cursor = self.feature_widths[node]
        target_width = max(1, self.shape.classes) if node == graph.target_node else 0
        width = cursor + target_width + int(rng.log_uniform(1, 32))
        scale = rng.log_uniform(0.1, 10)

        z = standardized(self._compose(rng.child(1), node, width))
        if settings.node_noise:
            stream = rng.child(2)
            level = 2 * stream.random() * settings.node_noise * self.shape.noise_factor
            z += level * noise(stream.key(), self.law, width, self.rows)
            standardized(z)
        weigh(z, random_weights(rng.key(), self.law, width, 1, 1))

        key, emit = rng.key(), self.prior.observation.warped_share
        if cursor:
            waiting = emit_features(key, z, node, graph.specs, emit, feeds, self.features)
            for feature, start in waiting.tolist():
                self._remap(rng.child(3).child(feature), z[start : start + graph.widths[feature]])
        if target_width:
            view = z[cursor : cursor + target_width]
            self.target = self._read(rng, view)
            if feeds and self.target.write_back(view):
                self._remap(rng.child(0), view)
        if feeds:
            z *= scale
            self.states[node] = standardized(z, settings.importance)  # once for all children

    def _compose(self, rng: Stream, node: int, width: int) -> Floats:
        parents, apply = self.graph.parents[node], self.mechanisms.apply
        families: list[str] = []
        concatenate, choice = rng.random() < 0.5, rng.integer(0, 3)
        if not parents:
            kind = tuple(ROOTS)[choice]
            base = ROOTS[kind](rng, self.law, width, self.rows)
            standardized(base, self.prior.mechanism.importance)
            z = apply(rng.child(node), base, width, families)
        elif self.shape.target == "clusters" and parents == [self.graph.target_node]:
            kind = "clusters"
            z = clustered(rng.child(node), self.target.y, self.shape.classes, width)
        elif self.shape.target == "factors" and parents == [self.graph.target_node]:
            kind = "measures"
            z = noisy_view(rng.child(node), self.states[parents[0]], width, FACTOR_BLURS)
        elif len(parents) == 1:
            kind = "parent"
            z = apply(rng.child(node), self.states[parents[0]], width, families)
        elif concatenate:
            kind = "concatenation"
            joined = np.concatenate([self.states[parent] for parent in parents])
            z = apply(rng.child(node), joined, width, families)
        else:
            kind = tuple(AGGREGATIONS)[choice]
            terms = (apply(rng.child(p), self.states[p], width, families) for p in parents)
            z = next(terms)
            for term in terms:
                AGGREGATIONS[kind](z, term)
        self.records[node] = {"node": node, "input": kind, "families": families, "width": width}
        return z

    def _remap(self, rng: Stream, centres: Floats) -> None:
        """Finish the converter variant that passes each row's centre through a mechanism."""
        centres[:] = self.mechanisms.apply(rng, standardized(centres), len(centres), [])
