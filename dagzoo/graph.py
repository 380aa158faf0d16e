"""Section 1's Cauchy DAG, and where the columns and the target sit on it."""

import math
import random
from dataclasses import dataclass

import numpy as np

from dagzoo.noise import distinct
from dagzoo.prior import MAX_NODES, Observation, Prior
from dagzoo.shape import Shape
from dagzoo.simd import Indices, inlined, kernel, uniform_at
from dagzoo.streams import Stream


@dataclass(frozen=True, slots=True)
class Graph:
    parents: list[list[int]]
    depths: list[int]
    feature_nodes: list[int]
    categories: list[int]  # for each feature; 0 if it is numeric
    target_node: int

    def ancestors(self, nodes: list[int]) -> set[int]:
        """The nodes, and all that they depend on."""
        found = set(nodes)
        for node in range(max(nodes), 0, -1):
            if node in found:
                found.update(self.parents[node])
        return found


@inlined
def _cauchy_at(key: int, counter: int) -> float:
    return math.tan(math.pi * (uniform_at(key, counter) - 0.5))


@kernel
def _fill_dag(key: int, bias: float, max_depth: int, max_parents: int, out: Indices) -> None:
    """Row j of `out` becomes node j's depth, its number of parents, and those parents."""
    # Counters belong to nodes and pairs, so a new node or a new bias leaves the other draws alone.
    sources = np.empty(len(out), np.float64)
    shared = _cauchy_at(key, 0) + bias
    for j in range(len(out)):
        base = (j + 1) * 4 * MAX_NODES
        sources[j], destination = _cauchy_at(key, base - 1), _cauchy_at(key, base - 2)
        depth = count = 0
        for i in range(j):
            chance = 1 / (1 + math.exp(-(shared + sources[i] + destination)))
            if uniform_at(key, base + 2 * i) < chance and out[i, 0] < max_depth:
                # A reservoir keeps each candidate with equal chance.
                slot = int(uniform_at(key, base + 2 * i + 1) * (count + 1))
                if count < max_parents or slot < max_parents:
                    out[j, 2 + (count if count < max_parents else slot)] = i
                count += 1
        count = min(count, max_parents)
        for slot in range(count):
            depth = max(depth, out[out[j, 2 + slot], 0] + 1)
        out[j, 0], out[j, 1] = depth, count


def sample_dag(rng: Stream, prior: Prior, nodes: int) -> tuple[list[list[int]], list[int]]:
    """Each node's parents and depth."""
    layout = prior.layout
    bias = layout.edge_bias + math.log(2) * prior.shift.graph_scale
    out = np.zeros((nodes, nodes + 1), np.intp)
    _fill_dag(rng.key(), bias, layout.max_depth or nodes, layout.max_parents or nodes, out)
    rows = out.tolist()
    return [row[2 : 2 + row[1]] for row in rows], [row[0] for row in rows]


def sample_categories(rng: Stream, observation: Observation, columns: int) -> list[int]:
    """The cardinality of each column, 0 for a numeric one."""
    cardinalities, positions = rng.child(0), rng.child(1)
    mean, concentration = rng.uniform(1e-9, 1 - 1e-9), rng.log_uniform(0.1, 1e4)
    low, high = observation.categorical_share
    beta = random.Random(rng.key()).betavariate(concentration * mean, concentration * (1 - mean))
    share = low + (high - low) * beta
    categories = [0] * columns
    for column in _subset(positions, round(share * columns), columns):
        categories[column] = cardinalities.log_integer(*observation.cardinality)
    return categories


def sample_graph(rng: Stream, prior: Prior, shape: Shape) -> Graph:
    nodes = max(1, round(rng.log_integer(*prior.layout.nodes) * shape.node_factor))
    parents, depths = sample_dag(rng, prior, nodes)
    target = rng.child(0)
    candidates = list(range(nodes))
    if target.random() < abs(prior.layout.target_depth):
        wanted = max(depths) if prior.layout.target_depth > 0 else 0
        candidates = [node for node in candidates if depths[node] == wanted]
    hosts = _subset(rng, rng.integer(1, nodes), nodes)
    return Graph(
        parents,
        depths,
        [rng.pick(hosts) for _ in range(shape.columns)],
        sample_categories(rng.child(1), prior.observation, shape.columns),
        target.pick(candidates),
    )


def _subset(rng: Stream, count: int, population: int) -> list[int]:
    return distinct(rng.key(), count, population).tolist()  # type: ignore[no-any-return]
