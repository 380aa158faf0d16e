"""The report, as a real browser shows it. A cheap predictor stands in for trained models."""

import re
import shutil
import subprocess
import sys
import zlib
from math import exp

import numpy as np
import pandas as pd
import pytest
import typer
from scipy.special import softmax

import objectives
from dagzoo import ConfigError
from dagzoo.sources.paths import value_at
from prior_search.cli import app
from prior_search.record.confirmation import Candidate, Confirmation, best_of
from prior_search.record.folder import StudyFolder
from prior_search.record.results import SeedRecord, Trial
from prior_search.report import write_report
from prior_search.settings.loading import load_study
from prior_search.settings.overrides import parse_settings
from prior_search.settings.space import Choices, dimensions

SPACE = {
    "layout.nodes.max": {"low": 2, "high": 32, "log": True},
    "layout.edge_bias": {"low": -1, "high": 3},
    "mechanism.noise_family": {"choices": ["gaussian", "laplace", "student_t"]},
    "task.classes": {"choices": [[2, 4], [2, 10]]},
    "task.binary_share": 0.5,
}
MARKUP = "<img src=x onerror=alert(1)>\"'&amp; {{ 7*7 }} $(x)"


def quality(prior):
    return 0.2 * prior.layout.edge_bias + 0.2 * (prior.mechanism.noise_family == "laplace")


def scored(episodes, skill, seed, heat=1.0):
    """The scores of a calibrated guesser that sees each label through noise."""
    rng, guesses = np.random.default_rng(seed), []
    for episode in episodes:
        task, key = episode.task, zlib.crc32(f"{episode.table} {episode.family}".encode())
        shares = np.bincount(task.y_train) / len(task.y_train)
        signal = (1 + key % 100 / 100) * exp(skill / 2 * (0.4 + key % 7 / 5) + rng.normal(0, 0.02))
        noise = np.random.default_rng(key).normal(size=(len(task.y_test), len(shares)))
        seen = signal * np.eye(len(shares))[task.y_test] + noise
        guesses.append(softmax(heat * (signal * seen + np.log(shares)), axis=1))
    return objectives.score(lambda _: guesses, episodes, seed=seed)


def models(episodes, skill, seeds):
    whole = pd.concat([scored(episodes, skill, seed, 1.2) for seed in seeds], ignore_index=True)
    return pd.concat([whole, whole.assign(budget=0.5)], ignore_index=True)


def baselines(episodes):
    forest, logistic = scored(episodes, 0.6, 0, 0.7), scored(episodes, 0.3, 0)
    return pd.concat([forest.assign(baseline="forest"), logistic.assign(baseline="logistic")])


def draw(entry, rng):
    if isinstance(entry, Choices):
        return entry.choices[rng.integers(len(entry.choices))]
    if entry.log:
        return round(exp(rng.uniform(np.log(entry.low), np.log(entry.high))))
    return rng.uniform(entry.low, entry.high)


def search(path, count, settings=None, failed=(), pruned=(), frames=None, quality=quality):
    """A folder with `count` finished trials."""
    usual = {"space": SPACE, "trials": max(count, 1), "confirmation": {"finalists": 2, "seeds": 3}}
    study, folder = load_study("smoke", usual | (settings or {})), StudyFolder(path)
    suite, rng = objectives.build_suite(study.suite, frames), np.random.default_rng(0)
    with folder.locked():
        folder.begin(study, suite, {})
    objectives.write_scores(folder.baselines, others := baselines(suite.validation))
    for number in range(count):
        point = {
            path: draw(entry, rng) if number else value_at(study.baseline_prior, path)
            for path, entry in dimensions(study.space).items()
        }
        prior = study.prior_of(number, point)
        common = {"number": number, "params": point, "started": 0, "finished": 1}
        if number in failed:
            folder.write_trial(Trial(**common, reason=f"diverged </script>{MARKUP}"), prior)
            continue
        seeds = [study.seeds * number + index for index in range(study.seeds)]
        scores = models(suite.validation, quality(prior), seeds)
        result = objectives.evaluate(scores, others, study.objective)
        times = dict.fromkeys(["generate_seconds", "train_seconds", "score_seconds"], number / 3)
        records = [SeedRecord(seed=seed, clipped_share=0, **times) for seed in seeds]
        ending = {"projected": result.J} if number in pruned else {"result": result}
        folder.write_trial(Trial(**common, **ending, seeds=records), prior, scores)
    return folder, suite


def confirm(folder, suite, quality=quality, test_quality=None, failed=()):
    """Add what a confirmation leaves behind."""
    study, ranking, store = folder.read_study(), folder.read_ranking(), folder.models(suite.hash)
    objective, candidates, comparison = study.objective, [], None
    store.path.mkdir(parents=True)

    def evaluate(candidate, role, quality):
        episodes, skill = getattr(suite, role), quality(folder.read_prior(candidate.number))
        objectives.write_scores(store.baselines_path(role), baselines(episodes))
        for seed in candidate.seeds:
            store.folder(candidate, seed).mkdir(exist_ok=True)
            scores = models(episodes, skill, [seed])
            objectives.write_scores(store.scores_path(candidate, seed, role), scores)
        result = objectives.evaluate(
            store.scores(candidate, role), store.baselines(role), objective
        )
        return candidate.model_copy(update={role: result})

    finalists = [trial.number for trial in ranking.ranked if trial.number]
    for number in [0, *finalists[: study.confirmation.finalists]]:
        name = f"trial {number}" if number else study.baseline.title
        entry = Candidate(name=name, number=number, prior="ab", seeds=study.fresh_seeds(number))
        fails = entry.model_copy(update={"reason": MARKUP})
        candidates.append(fails if number in failed else evaluate(entry, "validation", quality))
    if (chosen := best_of(candidates)) and chosen.number and candidates[0].validation:
        for at in (0, candidates.index(chosen)):
            candidates[at] = evaluate(candidates[at], "test", test_quality or quality)
        scores = [store.scores(candidate, "test") for candidate in (chosen, candidates[0])]
        comparison = objectives.compare(
            *scores, store.baselines("test"), objective, suite.test_rows
        )
    confirmation = Confirmation(
        suite=suite.hash,
        objective=objective,
        candidates=candidates,
        comparison=comparison,
        trials=len(ranking.trials),
        settings=study.confirmation,
        judgements=int(comparison is not None),
    )
    folder.confirmation.write_text(confirmation.model_dump_json())
    return confirmation


@pytest.fixture
def show(browser):
    """Opens a folder's report, and checks what must hold of every one."""
    page, requests, messages = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))  # as for a bad coordinate

    def show(folder):
        requests.clear()
        page.goto(address := write_report(folder).as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert (requests, messages) == ([address], [])
        assert not page.locator("script, img, link, [src], [href], [onerror]").count()
        assert not re.search(r"\b(nan|inf|None)\b", page.content())
        for width in (340, 720, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
        return page

    yield show
    page.close()


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    settings = {"pareto": True, "objective.guardrails.max_seconds": 22.5}
    return search(tmp_path_factory.mktemp("study"), 24, settings, failed=[3, 4], pruned=[9])


@pytest.fixture
def copy(searched, tmp_path):
    return StudyFolder(shutil.copytree(searched[0].path, tmp_path / "copy")), searched[1]


@pytest.fixture(scope="module")
def won(searched, tmp_path_factory):
    folder = StudyFolder(shutil.copytree(searched[0].path, tmp_path_factory.mktemp("won") / "a"))
    return folder, confirm(folder, searched[1])


def text(page, selector):
    return " ".join(page.locator(selector).inner_text().replace("−", "-").split())


def centre(page, selector, axis):
    box = page.locator(selector).first.bounding_box()
    return box[axis] + box["width" if axis == "x" else "height"] / 2


def read_off(page, ticks, mark, axis):
    """The value that a reader would take from a mark's place among the ticks' labels."""
    first, last = f"{ticks} >> nth=0", f"{ticks} >> nth=-1"
    low, high = (page.locator(tick).text_content().replace("−", "-") for tick in (first, last))
    start, end, at = (centre(page, selector, axis) for selector in (first, last, mark))
    return float(low) + (float(high) - float(low)) * (at - start) / (end - start)


def test_a_gain_comes_first_with_its_intervals_drawn_to_scale(show, won):
    page, comparison, winner = show(won[0]), won[1].comparison, won[1].chosen.number
    verdict, J, loss = text(page, "section >> nth=0"), comparison.J, comparison.relative_log_loss
    assert verdict.startswith(f"Gain: the prior of trial {winner} beats filtered on the test")
    assert f"{J.value:+.4f} 95% interval {J.low:+.4f} to {J.high:+.4f}" in verdict
    assert f"{-loss.value:.1%} 95% interval {-loss.high:.1%} to {-loss.low:.1%}" in verdict
    assert comparison.covers in verdict
    figure = "#verdict figure:first-child"
    drawn = read_off(page, f"{figure} .scale text", f"{figure} .interval", "x")
    assert drawn == pytest.approx((J.low + J.high) / 2, rel=0.01)


def test_each_section_says_which_tables_its_numbers_are_from(show, won):
    page, judged, baseline = show(won[0]), won[1].judged, won[1].baseline
    for section in ["terms", "families", "reliability"]:
        assert text(page, f"#{section} .stage").startswith("Test")
    for section in ["history", "front", "finalists", "importance"]:
        assert text(page, f"#{section} .stage").startswith("Validation")
    part = (baseline.test.cal - judged.test.cal) / 2
    assert f"{baseline.test.cal:.4f} {judged.test.cal:.4f} {part:+.4f}" in text(page, "#terms")
    assert text(page, "#finalists .total").endswith(f"{judged.validation.J:.4f}")
    old, new = (candidate.test.families["numeric"] for candidate in (baseline, judged))
    assert f"numeric {old.perf:.3f} {new.perf:.3f}" in text(page, "#families table")
    assert "ahead of filtered in 4 of 4" in text(page, "#families")
    for mark, skill in [("challenger", new.perf), ("forest", new.baseline_skill["forest"])]:
        drawn = read_off(page, "#families .scale text", f"#families td .{mark} path", "x")
        assert drawn == pytest.approx(skill - old.perf, abs=0.002)
    scores = won[0].models(won[1].suite).scores(judged, "test").query("family == 'label_shift'")
    right = np.average(scores["accuracy"], weights=scores["rows"])
    assert text(page, "#reliability figcaption:has-text('Under shift')").endswith(
        f"{right:.1%} right"
    )


def test_trials_are_told_apart_and_drawn_at_their_j(show, won):
    page, ranking = show(won[0]), won[0].read_ranking()
    plot = "#history > figure .plot"
    counts = {"failed": 2, "pruned": 1, "breach": 1, "finalist": 1, "challenger": 1, "complete": 17}
    assert {kind: page.locator(f"{plot} svg.{kind}").count() for kind in counts} == counts
    for mark, trial in [("path.band", ranking.baseline), (".challenger path", ranking.best)]:
        drawn = read_off(page, f"{plot} text[text-anchor=end]", f"{plot} {mark}", "y")
        assert drawn == pytest.approx(trial.result.J, abs=0.003)
    listed = page.locator("#front tr:has(td) th").all_inner_texts()
    assert listed == [str(trial.number or "Reference") for trial in ranking.front]


def test_effects_and_differences_are_named_with_their_meanings(show, won):
    page, best = show(won[0]), won[0].read_ranking().best
    effects = text(page, "#importance > table")
    assert "edge_bias Added to every edge logit: higher is denser. Higher is better" in effects
    assert "laplace beats" in effects
    assert "fewer may occur. Not told from noise" in effects
    changes = text(page, "#changes")
    assert f"higher is denser. 0 {best.params['layout.edge_bias']:.3g}" in changes
    assert "whatever classes says. 0 0.5 not searched" in changes
    assert "Upper end. Nodes in the graph, log-uniform. 32 " in changes
    assert "label_noise" not in changes


def test_the_page_prints_and_shows_in_a_frame_that_allows_nothing(show, won, tmp_path):
    page = show(won[0])
    assert 1 <= len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 5
    page.set_content("<iframe sandbox></iframe>")
    html = (won[0].path / "report.html").read_text("utf-8")
    page.locator("iframe").evaluate("(frame, html) => frame.srcdoc = html", html)
    assert page.frame_locator("iframe").locator("#history path.record").bounding_box()["width"] > 99


@pytest.mark.parametrize(
    ("settings", "headline", "stage"),
    [
        ({"test_quality": lambda prior: 0}, "No clear gain: the test tables cannot tell", "Test"),
        ({"test_quality": lambda prior: -quality(prior)}, "Loss: the prior of trial", "Test"),
        ({"quality": lambda prior: -quality(prior)}, "No clear gain: filtered stays", "Validation"),
        ({"failed": [0]}, "No clear gain: nothing can be judged", "Validation"),
        ({"failed": range(1, 24)}, "No clear gain: filtered stays", "Validation"),
        ({"failed": range(24)}, "No clear gain: no prior can win", "Validation"),
    ],
)
def test_other_endings_of_a_confirmation(show, copy, settings, headline, stage):
    confirm(*copy, **settings)
    page = show(copy[0])
    assert text(page, "#verdict").startswith(headline)
    assert text(page, "#families .stage").startswith(stage)
    assert (MARKUP in text(page, "#finalists")) == ("failed" in settings)


ONE_SEED = {"seeds": 1, "objective.lambda_stab": 0, "confirmation.finalists": 0}
BREACHED = {"objective.guardrails.max_cal": 0, "pareto": True}


@pytest.mark.parametrize(
    ("count", "settings", "failed", "phrases"),
    [
        (0, {}, [], ["No verdict yet: no trial has finished"]),
        (1, {}, [], ["only filtered is complete", "Too few trials to say"]),
        (3, {"trials": 9}, [], ["No verdict yet: 3 of 9 trials", "prior-search run ."]),
        (3, {}, [], ["no finalist has been confirmed", "leads on validation", "partly luck"]),
        (3, {}, [0, 1, 2], ["No verdict: no trial is complete", "3 × diverged"]),
        (3, {}, [0], ["filtered failed", "The baseline failed: diverged"]),
        (3, ONE_SEED, [], ["leaves confirmation out", "the noise cannot be measured"]),
        (3, BREACHED, [], ["every trial failed or breached a guardrail"]),
    ],
)
def test_a_study_without_a_verdict_says_why(show, tmp_path, count, settings, failed, phrases):
    page = show(search(tmp_path, count, settings, failed)[0])
    assert [phrase for phrase in phrases if phrase not in text(page, "body")] == []
    assert not page.locator(".stage.test").count()


def test_names_stay_text_and_no_password_or_path_is_shown(show, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=400), MARKUP: rng.integers(2, size=400)})
    settings = {
        "name": (name := MARKUP + "w" * 40),
        "suite.tables": [{"frame": f"</title>{MARKUP}", "target": MARKUP}],
        "stores.optuna": "postgresql://me:hunter2@127.0.0.1/studies",
    }
    folder, suite = search(tmp_path, 4, settings, [2], frames={f"</title>{MARKUP}": frame})
    confirm(folder, suite)
    page = show(folder)
    assert page.title() == f"{name}: prior-search report"
    assert text(page, "h1") == name
    assert f"Scored on </title>{MARKUP} ({MARKUP})" in text(page, "header")
    assert page.locator(".plot .failed title").text_content().endswith(f"</script>{MARKUP}")
    assert "They hold for new rows of this table only" in text(page, "#verdict")
    assert not re.search(f"hunter2|{re.escape(str(tmp_path))}", page.content())


def test_the_commands_are_the_programs_own_and_survive_a_shell(show, tmp_path):
    settings = {"name": MARKUP, "stores.mlflow": "http://127.0.0.1:5000", "trials": 9}
    page = show(search(tmp_path, 3, settings)[0])
    program, options = typer.main.get_command(app), []
    for line in page.locator("#commands pre").all_text_contents():
        printed = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line}"], text=True)
        _, name, *words = printed.splitlines()
        options.append(program.commands[name].make_context(name, words).params)
    assert len(options) == 7
    assert str(options[-1]["out"]) == f"../{MARKUP}-again"
    assert load_study(tmp_path, parse_settings(options[-1]["settings"])).stores.mlflow is None


def test_a_folder_without_its_models_keeps_its_verdict(show, won, tmp_path):
    shutil.copytree(won[0].path, tmp_path / "thin", ignore=shutil.ignore_patterns("*.parquet"))
    page = show(StudyFolder(tmp_path / "thin"))
    assert text(page, "#verdict").startswith("Gain")
    assert "missing" in text(page, "#reliability")


def test_a_moved_folder_gives_the_same_page_without_torch_or_a_store(won, tmp_path):
    moved, expected = shutil.copytree(won[0].path, tmp_path / "moved"), write_report(won[0])
    (moved / "report.html").unlink(missing_ok=True)
    (tmp_path / "other.txt").write_text("mine")
    (moved / "report.html").symlink_to(tmp_path / "other.txt")
    code = "import sys, prior_search; prior_search.write_report(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, moved], text=True).split()
    assert not {"torch", "optuna", "mlflow", "sklearn"} & {*modules}
    assert (moved / "report.new.html").read_bytes() == expected.read_bytes()
    assert (tmp_path / "other.txt").read_text() == "mine"


def test_only_a_study_folder_gets_a_report(tmp_path):
    with pytest.raises(ConfigError, match="not a study folder"):
        write_report(StudyFolder(tmp_path))
    assert not any(tmp_path.iterdir())
