"""Section 1's Cauchy DAG, and where the columns and the target sit on it."""

import math
import random
from dataclasses import dataclass

import numpy as np

from dagzoo.kernels.compiling import Indices, inlined, intp, kernel
from dagzoo.kernels.hashing import derive, index_at, log_uniform_at, uniform_at
from dagzoo.kernels.noise import distinct
from dagzoo.kernels.streams import Stream
from dagzoo.prior import Prior
from dagzoo.shape import CAUSES, EFFECTS, Shape

# A node draws twice for itself and twice for each earlier node, which allows 256 nodes.
DRAWS_PER_NODE = 512


@dataclass(frozen=True, slots=True)
class Graph:
    parents: list[list[int]]
    depths: list[int]
    target_node: int
    specs: Indices  # the next three as rows, for kernels
    feature_nodes: list[int]
    categories: list[int]  # 0 for a numeric feature
    widths: list[int]  # d_s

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
        base = (j + 1) * DRAWS_PER_NODE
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


@kernel
def _place_features(
    key: int, nodes: int, columns: int, categorical: int, low: int, high: int
) -> Indices:
    hosts = distinct(derive(key, 0), 1 + intp(index_at(key, 0, nodes)), nodes)
    specs = np.empty((3, columns), np.intp)
    for q in range(columns):
        specs[0, q], specs[1, q], specs[2, q] = hosts[index_at(key, 4 * q + 1, len(hosts))], 0, 1
    for q in distinct(derive(key, 1), categorical, columns):
        count = min(high, int(log_uniform_at(key, 4 * q + 2, float(low), high + 1.0)))
        specs[1, q] = specs[2, q] = count
        if count > 2 and uniform_at(key, 4 * q + 3) < 0.5:
            specs[2, q] = 1 + intp(index_at(key, 4 * q + 4, count - 1))
    return specs


def categorical_share(rng: Stream, low: float, high: float) -> float:
    mean, concentration = rng.uniform(1e-9, 1 - 1e-9), rng.log_uniform(0.1, 1e4)
    beta = random.Random(rng.key()).betavariate(concentration * mean, concentration * (1 - mean))
    return low + (high - low) * beta


def sample_graph(rng: Stream, prior: Prior, shape: Shape) -> Graph:
    layout, observation = prior.layout, prior.observation
    nodes = max(1, round(rng.log_integer(*layout.nodes) * shape.node_factor))
    parents, depths = sample_dag(rng, prior, nodes)
    candidates = list(range(nodes))
    if rng.random() < abs(layout.target_depth):
        wanted = max(depths) if layout.target_depth > 0 else 0
        candidates = [node for node in candidates if depths[node] == wanted]
    categorical = round(shape.columns * categorical_share(rng, *observation.categorical_share))
    specs = _place_features(rng.key(), nodes, shape.columns, categorical, *observation.cardinality)
    target = rng.pick(candidates)
    if shape.target in CAUSES:  # a new first node, the parent of every root
        parents = [[], *([parent + 1 for parent in each] or [0] for each in parents)]
        depths, target = [0, *(depth + 1 for depth in depths)], 0
        specs[0] += 1
    elif shape.target in EFFECTS:  # a new last node, the child of every node with a column
        parents.append(sorted(set(specs[0].tolist())))
        depths, target = [*depths, 1 + max(depths[host] for host in parents[-1])], nodes
    return Graph(parents, depths, target, specs, *specs.tolist())
