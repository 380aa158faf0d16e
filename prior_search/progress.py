"""Progress on standard error: a live bar in a terminal, and plain lines anywhere."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from prior_search.record.results import Trial
from prior_search.settings.study import Study


def plain_console(stderr: bool = False, quiet: bool = False) -> Console:
    """A console that prints users' text as it is, and never breaks a command or an address."""
    return Console(
        stderr=stderr, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
    )


class Bar:
    """Shows a share done and the time left, reckoned from the pace in this stage."""

    def __init__(self, console: Console) -> None:
        self._progress = Progress(
            SpinnerColumn(),
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        self._task = self._progress.add_task("Starting", total=1)
        self._origin: tuple[float, float] | None = None
        self._share, self._end = 0.0, 0.0

    def __enter__(self) -> Bar:
        self._progress.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._progress.live.stop()

    def show(self, share: float, text: str) -> None:
        """Report a share done: on the bar, or away from a terminal as a line for each tenth."""
        before = 0 if share < self._share == 1 else self._share
        line = self.update(share, text)
        if not self._progress.console.is_terminal and int(10 * share) > int(10 * before):
            self._progress.console.print(line)

    def update(self, share: float, text: str) -> str:
        """Move the bar, and return its text with the time left."""
        now = time.monotonic()
        if self._origin is None or share < self._share == 1:  # the next stage has begun
            self._origin, self._share, self._end = (now, share), share, 0.0
        elif share > self._share:
            self._share = share
            self._end = now + (1 - share) * (now - self._origin[0]) / (share - self._origin[1])
        if self._end and share < 1:
            text += f", {duration(max(0, self._end - now))} left"
        self._progress.update(self._task, completed=share, description=text)
        return text


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


@contextmanager
def share_shown(console: Console) -> Iterator[Callable[[float, str], None]]:
    with Bar(console) as bar:
        yield bar.show


class StudyProgress:
    """Trials done, the best J and the time left, with a line for each trial that ends."""

    def __init__(self, study: Study, quiet: bool) -> None:
        self._study = study
        self._console = plain_console(stderr=True, quiet=quiet)
        self.bar = Bar(self._console)

    def say(self, text: str) -> None:
        self._console.print(text)

    def warn(self, text: str) -> None:
        console = plain_console(stderr=True) if self._console.quiet else self._console
        console.print(f"Warning: {text}", style="yellow")

    def update(self, done: int, total: int, jobs_done: int, best: Trial | None) -> str:
        text = f"{done}/{total} trials"
        if best and best.result:
            text += f", best J {best.result.J:.4f} (trial {best.number})"
        return self.bar.update((done + jobs_done / self._study.trial_jobs) / total, text)

    def announce(self, finalists: Sequence[Trial]) -> None:
        names = ", ".join(f"trial {trial.number}" for trial in finalists)
        seeds = self._study.confirmation.seeds
        baseline = self._study.baseline.title
        self.say(f"Confirming: {names} and {baseline}, on {seeds} fresh seeds each.")

    def report(self, trial: Trial, status: str) -> None:
        verdict = f"J {trial.result.J:.4f}" if trial.result else f"failed: {trial.reason}"
        if trial.result and (models := trial.result.models):
            verdict += f" ({', '.join(f'{name} {own.J:.4f}' for name, own in models.items())})"
        if trial.projected is not None:
            verdict = f"stopped after one seed, heading for {trial.projected:.4f}"
        for breach in trial.breaches(self._study.objective):
            verdict += f"; {breach}"
        name = self._study.name_of(trial.number)
        self.say(f"Trial {trial.number}{f' ({name})' if name else ''}: {verdict}  [{status}]")
