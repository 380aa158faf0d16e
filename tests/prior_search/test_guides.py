"""The guides' blocks, run as they are printed, but with the smoke study in place of quick."""

import os
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np
import pytest

import sandwich
from dagzoo import Prior, load_prior, read_tasks
from prior_search import show_study

GUIDES = Path(__file__).parents[2] / "docs" / "guides"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def follow(guide, home, browse=None):
    """What the guide's blocks print. `browse` is given the address that `ui` serves."""
    text = (GUIDES / guide).read_text("utf-8").replace("quick", "smoke")
    options = {"cwd": home, "env": os.environ | {"PATH": PATH, "BROWSER": "true"}, "text": True}
    printed = ""
    blocks = r"(?:Save this as `([^`]*)`[^\n]*\n\n)?```(\w+)\n(.*?)```"
    for name, language, code in re.findall(blocks, text, re.S):
        if name:
            (home / name).write_text(code, "utf-8")
        elif code.startswith("prior-search ui"):
            with subprocess.Popen(shlex.split(code), stdout=subprocess.PIPE, **options) as ui:
                try:
                    browse(ui.stdout.readline().split()[-1])
                finally:
                    ui.terminate()
        else:
            program = {"sh": ["sh", "-e"], "python": [sys.executable]}[language]
            done = subprocess.run([*program, "-c", code], capture_output=True, **options)
            assert done.returncode == 0, done.stderr
            assert ("Warning" in done.stderr) == ("train tasks.h5" in code), done.stderr
            printed += done.stdout + "".join(re.findall("Warning.*", done.stderr))
    return printed


def test_from_a_study_to_predictions(tmp_path, browser):
    folder = tmp_path / "runs/first"

    def pick(address):
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(address)
        trials = page.get_by_role("link", name=re.compile(r"^trial-\d"))
        trials.nth(2).wait_for()
        downward = sorted(trials.all(), key=lambda link: link.bounding_box()["y"])
        ranked = [trial.number for trial in show_study(folder).ranked]
        assert [int(link.inner_text()[len("trial-")]) for link in downward] == ranked
        page.get_by_role("link", name="trial-2").click()
        page.get_by_text("numeric/perf").first.wait_for()
        page.close()

    printed = follow("first-study.md", tmp_path, pick)
    assert "The scores are identical." in printed
    _, recipe = sandwich.load_checkpoint(tmp_path / "model.safetensors")
    assert recipe.prior == Prior.from_yaml(folder / "trials/0002/prior.yaml")
    assert recipe.training.cells == 200_000
    # Guessing the class shares gives 0.66.
    assert float(printed.split("log loss ")[-1]) < 0.3


def test_a_prior_for_your_own_tables(tmp_path):
    printed = follow("own-tables.md", tmp_path)
    ranking = show_study(tmp_path / "runs/mine")
    assert "Not confirmed under these weights" in printed
    assert ranking.objective.weights == {"own": 7, "missing": 2}
    assert "own" in ranking.best.result.families
    assert len(ranking.trials[1].params) == 4
    exported = Prior.from_yaml(tmp_path / "prior.yaml")
    assert exported == Prior.from_yaml(tmp_path / "runs/mine/best_prior.yaml")


def test_a_prior_in_your_own_training(tmp_path):
    printed = follow("own-training.md", tmp_path)
    first, last = re.search(r"loss (\S+) at first, (\S+) at last", printed).groups()
    assert float(last) < float(first)
    assert "500 tasks; the first has 96 and 32 rows" in printed
    with h5py.File(tmp_path / "tasks.h5") as dump:
        assert np.isfinite(dump["X"]).all()


def test_searching_your_own_generator(tmp_path):
    printed = follow("own-generator.md", tmp_path)
    assert "mine.yaml against filtered" in printed
    assert "The scores are identical." in printed
    assert "my_prior:make_task" in (tmp_path / "mine.html").read_text("utf-8")
    assert {len(task.y_train) for task in read_tasks(tmp_path / "tasks")} == {128}
    ranking = show_study(tmp_path / "runs/search")
    assert ranking.baseline.params == {"options.noise": 0.5, "options.most_classes": 4}
    found = Prior.from_yaml(tmp_path / "found.yaml").options
    assert {f"options.{name}": value for name, value in found.items()} == ranking.best.params


@pytest.mark.skipif(not (find_spec("tabicl") or os.environ.get("CI")), reason="Needs tabicl.")
def test_comparing_and_mixing_priors(tmp_path):
    printed = follow("compare-priors.md", tmp_path)
    assert "tabicl against tuned" in printed
    assert re.search(r"holds 20 tasks, .* makes 2\.\d passes", printed)
    first, second = (show_study(tmp_path / "runs" / name) for name in ("weights", "more"))
    assert len({trial.params["mixture.theirs.weight"] for trial in first.trials[1:]}) == 2
    started = [trial.params for trial in second.trials[1:3]]
    assert all(trial.params in started for trial in first.trials[1:])
    tuned = Prior.from_yaml(tmp_path / "runs/more/trials/0003/prior.yaml")
    assert tuned.layout == load_prior("tuned").layout
    assert len(second.trials) == 7


def test_from_a_file_of_numbers_to_intervals(tmp_path):
    printed = follow("regression.md", tmp_path)
    assert float(re.search(r"R² (\S+)", printed)[1]) > 0.4
    assert 0.8 < float(printed.split("interval: ")[-1]) < 1
