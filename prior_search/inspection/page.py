"""Samples a prior and fills in the page."""

from collections import Counter
from pathlib import Path

from dagzoo import Prior, Task, TaskSource, sample_tasks
from dagzoo.mechanisms.choice import family_shares
from dagzoo.sources.paths import differences
from objectives import benchmark_episodes
from prior_search.inspection import drawings
from prior_search.inspection.measures import MEANINGS, ROWS, measure
from prior_search.pages import write_page

TASKS, CELLS, SHOWN = 400, 30_000_000, 8
# What dagzoo notes of a task of its own, whatever mixture or folder it then comes through.
GRAPH = {"parents", "mechanisms", "target_node", "feature_nodes", "rejections"}


def write_inspection(
    prior: TaskSource, path: str | Path, name: str = "prior", seed: int = 0
) -> None:
    """Write the page to `path`."""
    count = min(TASKS, max(SHOWN, CELLS // prior.table_sizes.most_cells))
    measured = []
    samples: list[tuple[Task, list[drawings.Node], drawings.Scatter]] = []
    families, rejections, parts = Counter[str](), Counter[str](), Counter[str]()
    for task in sample_tasks(prior, count, seed, progress=1.0):
        measured.append(measure(task))
        if has_graph := task.metadata.keys() >= GRAPH:
            rejections.update(task.metadata["rejections"])
            families.update(f for node in task.metadata["mechanisms"] for f in node["families"])
        if "part" in task.metadata:
            parts[str(task.metadata["part"])] += 1
        if len(samples) < SHOWN:
            samples.append(
                (task, drawings.graph(task) if has_graph else [], drawings.scatter(task))
            )

    # Only validation tables: a prior that was set by eye against the test tables could not be
    # judged on them.
    episodes = benchmark_episodes("validation", ROWS, splits=1, task=prior.task_kind)
    real = {episode.table: measure(episode.task) for episode in episodes}
    histograms = {}
    for statistic in MEANINGS:
        if values := [found[statistic] for found in measured if statistic in found]:
            tables = {
                table: found[statistic] for table, found in real.items() if statistic in found
            }
            histograms[statistic] = drawings.histogram(values, tables)

    shares = _set_shares(prior) if isinstance(prior, Prior) else dict.fromkeys(families)
    write_page(
        Path(path).resolve(),
        "inspection",
        "inspection/page.html",
        name=name,
        seed=seed,
        count=count,
        rows=ROWS,
        tables=len(real),
        meanings=MEANINGS,
        histograms=histograms,
        samples=samples,
        families={
            f: (share, families[f] / max(families.total(), 1)) for f, share in shares.items()
        },
        parts=parts,
        rejections=rejections,
        changes=differences(prior, Prior()) if isinstance(prior, Prior) else None,
        yaml=prior.to_yaml(),
    )


def _set_shares(prior: Prior) -> dict[str, float | None]:
    monotone = prior.mechanism.monotone_share
    shares = {family: share * (1 - monotone) for family, share in family_shares(prior).items()}
    return {family: share for family, share in (shares | {"monotone": monotone}).items() if share}
