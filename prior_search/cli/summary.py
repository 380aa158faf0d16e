"""Results as a person reads them in a terminal."""

import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from objectives import Result
from prior_search.record.confirmation import PriorComparison, interval
from prior_search.record.folder import StudyFolder
from prior_search.record.results import SCORES, Ranking, Trial
from prior_search.settings.learners import is_learners
from prior_search.settings.loading import SHIPPED
from prior_search.settings.template import as_options, flow


def print_ranking(console: Console, ranking: Ranking, top: int) -> None:
    """The best trials, the winner and the baseline."""
    front = {trial.number for trial in ranking.front} if ranking.pareto else set()
    learners = next((list(t.result.models) for t in ranking.trials if t.result), [])
    table = _table("rank", "trial", "J", "±", *learners, *SCORES[1:], "worst family")
    notes, best = [], ranking.best
    for rank, trial in enumerate(ranking.ranked, 1):
        if rank > top and trial is not ranking.baseline and trial is not best:
            continue
        name = (str(trial.number) if trial.number else "base 0") + "*" * (trial.number in front)
        if trial.result is None:
            table.add_row("", name, "stopped" if trial.state == "PRUNED" else "failed")
            notes += [f"Trial {trial.number} failed: {trial.reason}"] if trial.reason else []
            continue
        breaches = trial.breaches(ranking.objective)
        notes += [f"Trial {trial.number} cannot win: {breach}." for breach in breaches]
        score, *terms = map(_number, trial.scores.values())
        terms[:0] = (_number(own.J) for own in trial.result.models.values())
        error, worst = _number(trial.result.standard_error), trial.result.worst_family
        style = "bold" if trial is best else None
        table.add_row("" if breaches else str(rank), name, score, error, *terms, worst, style=style)
    states = Counter(trial.state for trial in ranking.trials)
    named = f", {ranking.baseline_name}".removesuffix(", the baseline")
    stopped = f"{states['PRUNED']} stopped early, " if states["PRUNED"] else ""
    console.print(
        f"{ranking.name}: {states['COMPLETE']} complete, {stopped}{states['FAIL']} failed. "
        f"Trial 0 is the baseline{named}.\n"
        "Higher J is better; ± is its standard error over seeds."
        + " It is the mean of the learners' own."
        * bool(learners)
    )
    _print_table(console, table)
    if front:
        numbers = ", ".join(str(trial.number) for trial in ranking.front)
        notes.insert(0, f"* Pareto front of the four terms, by J: {numbers}.")
    if stopped and ranking.reweighed:
        notes.append("Trials stopped early under the study's own weights, and are not ranked.")
    if len(ranking.trials) > table.row_count:
        notes.append(f"{len(ranking.trials) - table.row_count} more: `show --top N` lists them.")
    for note in [*notes, *ranking.disagreements]:
        console.print(note)


def print_verdict(console: Console, ranking: Ranking) -> None:
    """The winner, and how far it has been confirmed."""
    confirmation, best = ranking.confirmation, ranking.best
    console.print()
    if confirmation and ranking.confirmed:
        looks = confirmation.judgements
        notes = [f"Best: {confirmation.chosen.name}."] if confirmation.chosen else []
        notes.insert(0, confirmation.settings.departures or "")
        if looks > 1:
            notes.append(
                f"The test tables have now judged {looks} times in this study, "
                "and each time is one more chance of a false gain."
            )
        elif looks:
            notes.append("The test tables have judged once in this study.")
        print_comparison(console, confirmation, notes)
        return
    if best is None:
        ended = "No trial can win: each failed or breached a guardrail."
        console.print(ended if ranking.trials else "No trial has finished.")
        return
    _print_leader(console, best, ranking)
    if confirmation:
        chosen = confirmation.chosen.name if confirmation.chosen else "no prior"
        console.print(
            "Not confirmed under these weights. `export` and best_prior.yaml follow the study's "
            f"own, under which confirmation chose {chosen}:\n  {confirmation.sentence}"
        )
    else:
        console.print("Not confirmed on fresh seeds or on the test tables.")


def print_comparison(
    console: Console, compared: PriorComparison, notes: Sequence[str] = ()
) -> None:
    """Each prior on fresh seeds, and last the verdict."""
    loss = compared.words.loss
    table = _table("fresh seeds", "validation J", "±", loss, "test J", loss)
    for candidate in (*compared.candidates, *compared.references):
        cells = ["failed"]
        if found := candidate.validation:
            cells = [*map(_number, [found.J, found.standard_error, found.loss])]
        if candidate.test:
            cells += map(_number, [candidate.test.J, candidate.test.loss])
        table.add_row(
            candidate.name, *cells, style="bold" if candidate is compared.chosen else None
        )
    _print_table(console, table)
    for candidate in compared.candidates:
        for fault in filter(None, [candidate.reason, *candidate.breaches]):
            console.print(f"Ruled out, {candidate.name}: {fault.rstrip('.')}.")
    if test := compared.baseline.test:
        console.print(f"Test {loss}, for scale: {_baselines(test)}.")
    judged = compared.comparison
    _print_learners(console, compared)
    _print_budgets(console, compared)
    evidence = [judged.by_table, judged.covers, compared.saved, compared.worth] if judged else []
    for note in filter(None, [*notes, *evidence]):
        console.print(note)
    console.print(compared.sentence, style="bold")


def _print_learners(console: Console, compared: PriorComparison) -> None:
    if compared.comparison and compared.comparison.models:
        table = _table("on test", "difference in J", f"in {compared.words.loss}", "verdict")
        for name, own in compared.comparison.models.items():
            gaps = interval(own.J, "+.4f"), interval(own.relative_loss, "+.1%")
            table.add_row(name, *gaps, own.verdict)
        _print_table(console, table)


def _print_budgets(console: Console, compared: PriorComparison) -> None:
    if compared.budgets and compared.judged:
        names = compared.judged.name, compared.baseline.name
        table = _table(f"test {compared.words.loss} at", *names, "difference", "seconds a model")
        for budget in compared.budgets:
            table.add_row(
                f"{budget.cells:,} cells",
                *map(_number, budget.loss),
                interval(budget.relative_loss, "+.1%"),
                " and ".join(f"{seconds:.1f}" for seconds in budget.seconds),
            )
        _print_table(console, table)


def _print_leader(console: Console, best: Trial, ranking: Ranking) -> None:
    assert best.result is not None
    baseline, name = ranking.baseline, ranking.baseline_name
    verdict, losses = f"Best: trial {best.number}, J {best.result.J:.4f}", _baselines(best.result)
    if best is baseline:
        verdict += f"; {name} wins"
    elif baseline and baseline.result:
        verdict += f", {best.result.J - baseline.result.J:+.4f} on {name}"
        losses += f", {name} {baseline.result.loss:.4f}"
    console.print(f"{verdict}.", style="bold")
    console.print(f"Validation {best.result.words.loss}: winner {best.result.loss:.4f}, {losses}.")
    if best is not baseline:
        console.print("It was chosen on these tables, so expect a smaller gain on others.")


def _baselines(result: Result) -> str:
    names = result.words.baselines
    return ", ".join(f"{names[key]} {loss:.4f}" for key, loss in result.baseline_loss.items())


def print_changes(console: Console, ranking: Ranking) -> None:
    """The winner's searched values beside the baseline's."""
    best, baseline = ranking.best, ranking.baseline
    if best and baseline and best is not baseline:
        table = _table("setting", "base 0", f"trial {best.number}")
        for path, value in best.params.items():
            pair = baseline.params.get(path, "-"), value
            table.add_row(path, *(f"{x:.3g}" if isinstance(x, float) else _text(x) for x in pair))
        _print_table(console, table)


def print_next_commands(console: Console, ranking: Ranking) -> None:
    folder, best = str(ranking.folder), str(StudyFolder(ranking.folder).best_prior)
    if folder in SHIPPED:  # the bare name would mean the shipped study
        folder = f"./{folder}"
    commands = {
        "Open the report": str(StudyFolder(ranking.folder).report),
        "Browse the trials in MLflow": command("ui", folder),
    }
    if ranking.best:
        longer = ["--study", folder, "--budget-scale", "10", "-o", "model.safetensors"]
        if any(map(is_learners, ranking.best.params)):
            study = StudyFolder(ranking.folder).stored_study
            longer += as_options(study.tuning(ranking.best.number, ranking.best.params))
        commands |= {
            "See the winner's prior": command("show", folder),
            "Get its J again": command("rerun", folder),
            "Take its prior": command("export", folder, "-o", "prior.yaml"),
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


def reproduced(trial: Trial) -> dict[str, float | None]:
    """What `rerun` must find again. A trial that was stopped early has only its first seed's."""
    return trial.scores | ({"first_score": trial.first_score} if trial.state == "PRUNED" else {})


def print_rerun(console: Console, recorded: Trial, again: Trial) -> None:
    table = _table(f"trial {recorded.number}", *reproduced(recorded))
    for name, trial in [("recorded", recorded), ("rerun", again)]:
        table.add_row(name, *(_number(score, 6) for score in reproduced(trial).values()))
    _print_table(console, table)
    if again.reason:
        console.print(f"It failed: {again.reason}")
    elif reproduced(again) == reproduced(recorded):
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


def _text(value: object) -> str:
    return value if isinstance(value, str) else flow(value)


def _number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
