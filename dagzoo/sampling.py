"""φ, a seed and an index → a task."""

import threading
from collections import Counter
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from dagzoo.core.threads import one_thread
from dagzoo.graph.layout import sample_graph
from dagzoo.graph.nodes import Nodes
from dagzoo.kernels.compiling import Floats, Indices
from dagzoo.kernels.noise import SCALE, distinct, resolve_noise
from dagzoo.mechanisms.choice import Mechanisms
from dagzoo.observation.columns import (
    add_nuisance,
    noisy_copy,
    sample_roles,
    scale_columns,
)
from dagzoo.observation.groups import group_rows
from dagzoo.observation.marginals import coarsen, reshape_marginals
from dagzoo.observation.missingness import add_missing
from dagzoo.observation.split import split_rows
from dagzoo.prior import Prior
from dagzoo.shape import Part, sample_shape, task_stream
from dagzoo.sources.base import PriorError
from dagzoo.targets.labels import Labels, observed_labels
from dagzoo.targets.learnability import forest_learns, neighbour_skill, tree_skill
from dagzoo.targets.numbers import observed_numbers
from dagzoo.task import Task

DRAWS_PER_LAYOUT = 3
PATIENT_LAYOUTS = 20
# A hopeless φ must fail in seconds, and the clock must not decide: large tasks get fewer attempts.
MIN_ATTEMPTS, MAX_ATTEMPTS, MAX_WORK = 64, 2000, 2e7
REMEDIES = {
    "labels": "had one label, or a class of one row: lower task.classes or task.imbalance, "
    "or raise task.train_rows",
    "constant": "had only constant columns: raise observation.features or task.train_rows",
    "unconnected": "had no path to the target: lower layout.connected_share or layout.nodes, "
    "or raise layout.edge_bias",
    "skill": "were too hard for neighbours: lower task.min_skill, curriculum.start_skill or "
    "task.classes, or raise task.train_rows",
    "forest": "were too hard for trees: lower task.forest_share, or raise task.train_rows",
    "trees": "suited neighbours as well as trees: lower task.tree_win_share",
    "aim": "missed their skill: lower task.aimed_share, or change task.aimed_skill",
}
REACH = 3.0  # how far unclipped values may pass the training rows', in widths of their range
TREES_LEAD = 0.03  # in Brier skill
# How far a task's skill may be from its aim, and what each miss adds, so that some draw passes.
AIM_TOLERANCE, AIM_SLACK = 0.05, 0.02

_BLAS = ThreadpoolController().select(user_api="blas").lib_controllers
_BLAS_LOCK = threading.Lock()


class Draw(NamedTuple):
    """An accepted attempt: clean columns and final labels, with the training rows first."""

    nodes: Nodes
    x: Floats
    y: Labels
    categories: Indices
    varies: list[bool]
    signal: list[int]  # the columns that vary and are neither nuisance nor copies
    skill: float | None


class Sampler:
    """The making of one task. Sizes, noise family and filters hold through every attempt."""

    def __init__(self, prior: Prior, seed: int, index: int, progress: float) -> None:
        self.prior, self.rng = prior, task_stream(seed, index)
        self.origin = {"seed": int(seed), "index": int(index), "progress": float(progress)}
        rng = self.rng
        self.shape = sample_shape(rng.child(Part.SHAPE), prior, progress)
        self.noise_family, law = resolve_noise(rng.child(Part.NOISE), prior)
        self.mechanisms = Mechanisms(prior, law)
        self.roles = sample_roles(rng.child(Part.ROLES), prior.observation, self.shape.columns)
        self.signal = [q for q, role in enumerate(self.roles) if role == "signal"]
        filters = rng.child(Part.FILTERS)
        self.needs_path = filters.random() < prior.layout.connected_share
        self.needs_forest = filters.random() < prior.task.forest_share
        self.stratified = filters.random() < prior.task.stratified_share
        self.needs_trees = filters.random() < prior.task.tree_win_share
        aimed, aim = filters.random() < prior.task.aimed_share, prior.task.aimed_skill
        self.aim = filters.uniform(*aim) if aimed else None
        self.reach = REACH * (filters.random() < prior.observation.unclipped_share)
        shifted = rng.child(Part.SHIFT).random() < prior.shift.share
        self.shift = {
            name: getattr(prior.shift, name) * shifted for name in ("covariate", "label", "concept")
        }
        self.rejections: Counter[str] = Counter()

    def sample(self) -> Task:
        layouts, draws = self.rng.child(Part.LAYOUT), self.rng.child(Part.NODES)
        layout, work = 0, 0.0
        while self.rejections.total() < (MAX_ATTEMPTS if work < MAX_WORK else MIN_ATTEMPTS):
            if layout >= PATIENT_LAYOUTS:  # many classes are the usual cause
                classes, fewest = self.shape.classes, self.prior.task.classes[0]
                self.shape = self.shape._replace(classes=min(classes, max(fewest, classes // 2)))
            graph = sample_graph(layouts.child(layout), self.prior, self.shape)
            for draw in range(DRAWS_PER_LAYOUT):
                rng = draws.child(layout * DRAWS_PER_LAYOUT + draw)
                nodes = Nodes(rng, self.prior, self.shape, graph, self.mechanisms, self.signal)
                result = self.attempt(nodes)
                if isinstance(result, Task):
                    return result
                self.rejections[result] += 1
                work += nodes.work()
                if result not in ("labels", "constant"):
                    break  # the graph is the likely cause
            layout += 1
        reason, count = self.rejections.most_common(1)[0]
        raise PriorError(
            f"No valid task in {self.rejections.total()} draws of {self.shape.train_rows} training "
            f"rows and {self.shape.columns} columns; {count} {REMEDIES[reason]}."
        )

    def attempt(self, nodes: Nodes) -> Task | str:
        """A task, or the reason for rejecting the draw; the cheapest checks come first."""
        graph, shape, train = nodes.graph, self.shape, self.shape.train_rows
        causes = graph.ancestors([graph.target_node])
        if self.needs_path:
            hosts = [graph.feature_nodes[q] for q in self.signal]
            if causes.isdisjoint(graph.ancestors(hosts)):
                return "unconnected"
        nodes.evaluate(causes)
        if not nodes.target.is_valid():
            return "labels"
        nodes.evaluate(nodes.needed)

        rng = self.rng.child(Part.SPLIT)
        covariate, label, concept = self.shift.values()
        order = split_rows(
            rng, nodes.features, nodes.target.y, train, covariate, label, self.stratified
        )
        x, categories = nodes.features.take(order, 1), graph.specs[1].copy()
        varies = scale_columns(x, categories, train, self.reach).tolist()
        signal = [q for q in self.signal if varies[q]]
        if not signal:
            return "constant"
        skill, shown, clean = None, x.take(signal, 0), nodes.target.y[order[:train]]
        if shape.min_skill or self.needs_trees or self.aim is not None:
            skill = neighbour_skill(shown, categories.take(signal), clean)
            if shape.min_skill and not skill >= shape.min_skill:
                return "skill"
            tolerance = AIM_TOLERANCE + AIM_SLACK * self.rejections["aim"]
            if self.aim is not None and abs(skill - self.aim) > tolerance:
                return "aim"
            if self.needs_trees and not tree_skill(rng, shown, clean) > max(skill, 0) + TREES_LEAD:
                return "trees"
        if self.needs_forest and not forest_learns(rng, shown, clean):
            return "forest"

        rng = self.rng.child(Part.LABELS)
        y = observed_labels(rng, self.prior, shape, nodes.target, shown, order, concept)
        if shape.classes:
            y = self.renumber(y)
        elif scale_columns(y[None], np.zeros(1, np.intp), train, self.reach)[0]:
            y = observed_numbers(self.rng.child(Part.TARGET), self.prior.target, shape, y, shown)
        else:
            return "labels"
        return self.observe(Draw(nodes, x, y, categories, varies, signal, skill))

    def renumber(self, y: Labels) -> Labels:
        """Number the classes that occur from 0, in random order unless they have one."""
        present = np.bincount(y).nonzero()[0]
        if self.shape.ordinal:
            return present.searchsorted(y)
        names = np.empty(present[-1] + 1, np.int64)
        names[present] = distinct(self.rng.child(Part.CLASSES).key(), len(present), len(present))
        return names[y]

    def observe(self, draw: Draw) -> Task:
        """Add nuisance, copies, marginals and missingness; drop constant columns and permute."""
        nodes, x, y, categories, varies, signal, skill = draw
        observation, train = self.prior.observation, self.shape.train_rows
        hosts = list(nodes.graph.feature_nodes)
        if len(self.signal) < len(x):
            rng = self.rng.child(Part.COLUMNS)
            add_nuisance(rng, x, [q for q, r in enumerate(self.roles) if r == "nuisance"], train)
            copies = [q for q, role in enumerate(self.roles) if role == "redundant"]
            for q in copies:
                stream = rng.child(q)
                source = stream.pick(signal)
                x[q] = noisy_copy(stream, x[source], categories[source] > 0)
                categories[q], hosts[q] = categories[source], hosts[source]
            block = x[copies]
            for q, flag in zip(
                copies, scale_columns(block, categories[copies], train), strict=True
            ):
                varies[q] = flag
            x[copies] = block
        shuffled = distinct(self.rng.child(Part.ORDER).key(), len(x), len(x)).tolist()
        kept = [q for q in shuffled if varies[q]]
        x, categories = x.take(kept, 0), categories.take(kept)
        if (rng := self.rng.child(Part.GROUPS)).random() < self.prior.task.group_share:
            known = rng.child(0).random() < self.prior.task.known_subject_share
            group_rows(rng, x, categories, y, train, len(y) if known else train)
        plain = coarsen(self.rng.child(Part.SCALES), observation, x, categories, train)
        reshape_marginals(self.rng.child(Part.MARGINALS), observation, x, plain, train)
        rng, law = self.rng.child(Part.MISSING), None
        rate = observation.missing_rate * self.shape.noise_factor
        if rate and rng.random() < observation.missing_share:
            law = add_missing(rng, observation, x, train, rate)

        scale, multiplier = self.mechanisms.law[SCALE:].tolist()
        metadata = {
            **self.origin,
            "parents": nodes.graph.parents,
            "depth": max(nodes.graph.depths),
            "target_node": nodes.graph.target_node,
            "feature_nodes": [hosts[q] for q in kept],
            "feature_roles": [self.roles[q] for q in kept],
            "mechanisms": [nodes.records[node] for node in sorted(nodes.records)],
            "noise": {"family": self.noise_family, "scale": scale, "multiplier": multiplier},
            "shift": self.shift,
            "missingness": law,
            "skill": skill,
            "attempts": self.rejections.total() + 1,
            "rejections": dict(self.rejections),
        }
        types = tuple(["cat" if count else "num" for count in categories.tolist()])
        x_train, x_test = x[:, :train].T.copy(), x[:, train:].T.copy()
        return Task(x_train, y[:train].copy(), x_test, y[train:].copy(), types, metadata)


def generate(prior: Prior, seed: int, index: int, progress: float) -> Task:
    # A threaded BLAS rounds by its thread count, and is slower on matrices this small.
    with _BLAS_LOCK, one_thread(_BLAS), np.errstate(all="ignore"):
        return Sampler(prior, seed, index, progress).sample()
