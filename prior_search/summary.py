"""Results as a person reads them in a terminal."""

import shlex
import shutil
import sys
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from prior_search.folder import StudyFolder
from prior_search.loading import SHIPPED
from prior_search.results import SCORES, Ranking, Trial
from prior_search.template import flow


def print_ranking(console: Console, ranking: Ranking, top: int) -> None:
    """The best trials and the reference, then what the winner is."""
    table = _table("rank", "trial", "J", "±", *SCORES[1:], "worst family")
    notes = []
    for rank, trial in enumerate(ranking.ranked, 1):
        if rank > top and trial.number != 0:
            continue
        name = str(trial.number) if trial.number else "ref 0"
        if trial.result is None:
            table.add_row("", name, "failed")
            notes.append(f"Trial {trial.number} failed: {trial.reason}")
            continue
        breaches = trial.breaches(ranking.objective)
        notes += [f"Trial {trial.number} cannot win: {breach}." for breach in breaches]
        score, *terms = map(_number, trial.scores.values())
        error, worst = _number(trial.result.standard_error), trial.result.worst_family
        style = "bold" if trial is ranking.best else None
        table.add_row("" if breaches else str(rank), name, score, error, *terms, worst, style=style)
    failed = sum(trial.result is None for trial in ranking.trials)
    console.print(
        f"{ranking.name}: {len(ranking.trials) - failed} complete, {failed} failed. "
        "Higher J is better; ± is its standard error over seeds."
    )
    _print_table(console, table)
    if len(ranking.trials) > table.row_count:
        notes.append(f"{len(ranking.trials) - table.row_count} more: `show --top N` lists them.")
    for note in notes:
        console.print(note)
    if ranking.best:
        _print_winner(console, ranking.best, ranking.reference)
    elif ranking.trials:
        console.print("No trial can win: each failed or breached a guardrail.")


def _print_winner(console: Console, best: Trial, reference: Trial | None) -> None:
    assert best.result is not None
    rivals = {"random forest": best.result.baseline_log_loss["forest"]}
    rivals["logistic regression"] = best.result.baseline_log_loss["logistic"]
    verdict = f"Best: trial {best.number}, J {best.result.J:.4f}"
    if best is reference:
        verdict += "; the reference prior wins"
    elif reference and reference.result:
        verdict += f", {best.result.J - reference.result.J:+.4f} on the reference prior"
        rivals["reference prior"] = reference.result.log_loss
    console.print(f"{verdict}.", style="bold")
    others = ", ".join(f"{name} {loss:.4f}" for name, loss in rivals.items())
    console.print(f"Validation log loss: winner {best.result.log_loss:.4f}, {others}.")
    if best is not reference:
        console.print("It was chosen on these tables, so expect a smaller gain on others.")


def print_changes(console: Console, ranking: Ranking) -> None:
    """The winner's searched values beside the reference's."""
    best, reference = ranking.best, ranking.reference
    if best and reference and best is not reference:
        table = _table("φ", "ref 0", f"trial {best.number}")
        for path, value in best.params.items():
            pair = reference.params.get(path), value
            table.add_row(path, *(f"{x:.3g}" if isinstance(x, float) else flow(x) for x in pair))
        _print_table(console, table)


def print_next_commands(console: Console, ranking: Ranking) -> None:
    folder, best = str(ranking.folder), str(StudyFolder(ranking.folder).best_prior)
    if folder in SHIPPED:  # the bare name would mean the shipped study
        folder = f"./{folder}"
    commands = {"Browse the trials in MLflow": command("ui", folder)}
    if ranking.best:
        longer = ["--study", folder, "--budget-scale", "10", "-o", "model.safetensors"]
        commands |= {
            "See the winner's φ": command("show", folder),
            "Get its J again": command("rerun", folder),
            "Take its φ": command("export", folder, "-o", "prior.yaml"),
            "Train on it for longer": command("train", best, *longer),
        }
    commands["Search on"] = command("run", folder, "--trials", str(2 * len(ranking.trials)))
    console.print()
    for purpose, text in commands.items():
        console.print(f"{purpose + ':':<29}{text}")


def command(*arguments: str) -> str:
    """A command that the user's shell can run, also when no environment is activated."""
    called, found = Path(sys.argv[0]), shutil.which("prior-search")
    if called.name != "prior-search":
        return shlex.join([sys.executable, "-m", "prior_search", *arguments])
    on_path = found and called.resolve() == Path(found).resolve()
    return shlex.join(["prior-search" if on_path else str(called), *arguments])


def print_rerun(console: Console, recorded: Trial, again: Trial) -> None:
    table = _table(f"trial {recorded.number}", *SCORES)
    for name, trial in [("recorded", recorded), ("rerun", again)]:
        table.add_row(name, *(_number(score, 6) for score in trial.scores.values()))
    _print_table(console, table)
    if again.reason:
        console.print(f"It failed: {again.reason}")
    elif again.scores == recorded.scores:
        console.print("The scores are identical.")
    else:
        changes = [
            f"{name} was {version}, is {again.versions.get(name)}"
            for name, version in recorded.versions.items()
            if again.versions.get(name) != version
        ]
        cause = "; ".join(changes) or "another processor, or a GPU, rounds differently"
        console.print(f"The scores differ: {cause}.")


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(first)
    for name in others:
        table.add_column(name, justify="left" if name == "worst family" else "right")
    return table


def _print_table(console: Console, table: Table) -> None:
    # In a narrow window, lines wrap; a number is never cut short.
    console.width = max(console.width, 120)
    console.print(table)


def _number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
