"""Samples a prior and fills in the page."""

from collections import Counter
from pathlib import Path

from dagzoo import Prior, Task, sample_tasks
from dagzoo.mechanisms.choice import family_shares
from objectives import benchmark_episodes
from prior_search.inspection import drawings
from prior_search.inspection.measures import MEANINGS, ROWS, measure
from prior_search.pages import differences, write_page

TASKS, CELLS, SHOWN = 400, 30_000_000, 8


def write_inspection(prior: Prior, path: str | Path, name: str = "prior", seed: int = 0) -> None:
    """Write the page to `path`."""
    rows = prior.task.train_rows[1] + prior.task.test_rows[1]
    count = min(TASKS, max(SHOWN, CELLS // (rows * prior.observation.features[1])))
    measured = []
    samples: list[tuple[Task, list[drawings.Node], drawings.Scatter]] = []
    families, rejections = Counter[str](), Counter[str]()
    for task in sample_tasks(prior, count, seed, progress=1.0):
        measured.append(measure(task))
        rejections.update(task.metadata["rejections"])
        families.update(f for node in task.metadata["mechanisms"] for f in node["families"])
        if len(samples) < SHOWN:
            samples.append((task, drawings.graph(task), drawings.scatter(task)))

    # Only validation tables: a prior that was set by eye against the test tables could not be
    # judged on them.
    real = {e.table: measure(e.task) for e in benchmark_episodes("validation", ROWS, splits=1)}
    histograms = {}
    for statistic in MEANINGS:
        if values := [found[statistic] for found in measured if statistic in found]:
            tables = {
                table: found[statistic] for table, found in real.items() if statistic in found
            }
            histograms[statistic] = drawings.histogram(values, tables)

    monotone = prior.mechanism.monotone_share
    shares = {family: share * (1 - monotone) for family, share in family_shares(prior).items()}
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
            family: (share, families[family] / families.total())
            for family, share in (shares | {"monotone": monotone}).items()
            if share
        },
        rejections=rejections,
        changes=differences(prior, Prior()),
        yaml=prior.to_yaml(),
    )
