"""No command destroys what it did not write or what the user changed, and damage is named."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import yaml
from typer.testing import CliRunner

from dagzoo import ConfigError, Prior
from prior_search import rerun_trial, run_study, show_study, write_report
from prior_search.cli import app
from prior_search.record.folder import StudyFolder

RELEASED = Path(__file__).parent / "released/format-1"
TINY = ["--study", "smoke", "--budget-scale", 5, "--generators", 0]


def command(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)


def edit(path, old, new):
    text, changes = re.subn(old, new, path.read_text("utf-8"), count=1)
    assert changes
    path.write_text(text, "utf-8")
    return path.read_bytes()


def refused(path, *words):
    before = path.read_bytes()
    with pytest.raises(ConfigError, match=re.escape(path.name)):
        command(*words)
    assert path.read_bytes() == before


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, scheduler):
    path = tmp_path_factory.mktemp("lost") / "study"
    run_study("smoke", path, trials=4, scheduler=scheduler, quiet=True)
    return path


@pytest.fixture(params=["this release", "0.1.0"])
def folder(request, tmp_path):
    source = RELEASED if request.param == "0.1.0" else request.getfixturevalue("fresh")
    return shutil.copytree(source, tmp_path / "study")


@pytest.fixture
def resume(folder, scheduler):
    return lambda **more: run_study(folder, scheduler=scheduler, quiet=True, **more)


def test_train_replaces_its_own_checkpoint_and_no_other_file(tmp_path):
    out, state = tmp_path / "model.safetensors", tmp_path / "model.safetensors.state"
    for path in (out, state):
        safetensors.numpy.save_file({"mine": np.ones(3)}, path)
        refused(path, "train", "tuned", *TINY, "-o", out)
        path.unlink()
    command("train", "tuned", *TINY, "-o", out)
    first = out.read_bytes()
    command("train", "tuned", *TINY, "--seed", 5, "-o", out)
    assert out.read_bytes() != first


def test_inspect_replaces_its_own_page_until_it_is_edited(tmp_path):
    out, small = tmp_path / "page.html", ["--set", "task.train_rows=40"]
    out.write_text("<!doctype html>\n<p>Mine")
    refused(out, "inspect", "tuned", "-o", out)
    out.unlink()
    for seed in (0, 1):
        command("inspect", "tuned", *small, "--seed", seed, "-o", out)
    edit(out, "tasks of seed 1", "tasks that I like")
    refused(out, "inspect", "tuned", "-o", out)


def test_export_replaces_its_own_prior_until_it_is_edited(folder, tmp_path):
    out = shutil.copy(folder / "trials/0001/prior.yaml", tmp_path / "prior.yaml")  # as 0.1.0 did
    for number in (2, 3):
        command("export", folder, "--trial", number, "-o", out)
        assert Prior.from_yaml(out) == StudyFolder(folder).read_prior(number)
        out.write_bytes(out.read_bytes().replace(b"\n", b"\r\n"))  # as git does on Windows
    assert yaml.safe_load(out.read_text()) == yaml.safe_load(
        StudyFolder(folder).read_prior(3).to_yaml()
    )
    edit(out, "tilt: 0.0", "tilt: 0.5")
    (mine := tmp_path / "mine.yaml").write_text(Prior().to_yaml())
    for path in (out, mine, folder / "trials/0001/prior.yaml", folder / "study.yaml"):
        refused(path, "export", folder, "-o", path)


def test_init_spares_an_edited_study(tmp_path):
    out = tmp_path / "mine.yaml"
    for _ in range(2):
        command("init", "-o", out)
    edit(out, "trials:", "# My note\ntrials:")
    refused(out, "init", "-o", out)


def test_an_untouched_folder_gains_no_second_files(folder, resume, capsys):
    resume()
    command("report", folder)
    assert not [*folder.glob("*.new*"), *folder.glob("*.old*")]
    assert "Warning" not in capsys.readouterr().err


def test_edits_stay_and_the_study_still_gives_its_winner(folder, resume, capsys):
    (folder / ".notes.2024.partial").write_text("mine")
    edited = {
        "best_prior.yaml": edit(folder / "best_prior.yaml", "tilt: 0.0", "tilt: 0.5"),
        "report.html": edit(folder / "report.html", "<body>", "<body>My note"),
        "study.yaml": edit(folder / "study.yaml", "trials: 4", "trials: 4  # my note"),
        ".notes.2024.partial": b"mine",
    }
    winner = resume().best.number
    assert {name: (folder / name).read_bytes() for name in edited} == edited
    assert Prior.from_yaml(folder / "best_prior.new.yaml") == StudyFolder(folder).read_prior(winner)
    assert "train best_prior.new.yaml" in (folder / "report.new.html").read_text("utf-8")
    assert re.findall(r"own is .*/(\S+)\.", capsys.readouterr().err) == [
        "best_prior.new.yaml",
        "report.new.html",
    ]

    again = edit(folder / "report.new.html", "<body>", "<body>Another")
    assert "report.new2.html" in command("report", folder).stdout
    assert (folder / "report.new.html").read_bytes() == again

    resume(overrides={"confirmation.finalists": 0})
    assert (folder / "study.old.yaml").read_bytes() == edited["study.yaml"]
    assert "study.old.yaml" in capsys.readouterr().err
    assert StudyFolder(folder).read_study().confirmation.finalists == 0


def test_a_cut_or_altered_prior_is_never_exported(folder):
    path = folder / "trials/0001/prior.yaml"
    whole = path.read_text()
    cuts = [whole[:end] for end in (0, 10, whole.index("task:"), -2, whole.rindex("\n", 0, -1) + 1)]
    for text in [
        *cuts,
        whole.replace("tilt: 0.0", "tilt: 0.5"),
        whole.replace("  tilt: 0.0\n", ""),
    ]:
        path.write_text(text)
        with pytest.raises(ConfigError, match=r"(?s)prior\.yaml is damaged.*delete .*0001,"):
            command("export", folder, "--trial", 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: json.dumps(data)[:-9],
        lambda data: "[]",
        lambda data: json.dumps(data | {"number": 2}),
        lambda data: json.dumps(data | {"result": None}),
        lambda data: json.dumps(data | {"result": data["result"] | {"J": 0.9}}),
        lambda data: json.dumps(data | {"result": data["result"] | {"families": {}}}),
        lambda data: json.dumps(data | {"seeds": []}),
    ],
)
def test_a_damaged_trial_is_named(folder, damage):
    path = folder / "trials/0001/trial.json"
    data = json.loads(path.read_text())
    path.write_text(json.dumps(data, indent=4, sort_keys=True))
    assert len(show_study(folder).trials) == 4
    path.write_text(damage(data))
    with pytest.raises(ConfigError, match=r"(?s)trial\.json is damaged.*delete .*0001,"):
        show_study(folder)


def test_a_deleted_trial_runs_again_and_notes_in_its_folder_are_kept(folder, resume):
    before = show_study(folder).trials[2]
    (folder / "trials/0002/trial.json").unlink()
    (folder / "trials/0002/notes.txt").write_text("mine")
    with pytest.raises(ConfigError, match=r"0002.trial\.json is damaged: it is missing"):
        show_study(folder)
    after = resume().trials[2]
    assert after.params == before.params
    assert after.first_score == pytest.approx(before.first_score, abs=0.01)
    assert (folder / "trials/0002.old/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "pattern",
    [
        "confirmation.json",
        "baselines.parquet",
        "confirmation/*/*/model.json",
        "confirmation/*/*/weights.safetensors",
        "confirmation/*/*/validation.parquet",
    ],
)
def test_the_way_out_of_damage_gives_the_same_verdict(pattern, tmp_path, scheduler):
    folder = shutil.copytree(RELEASED, tmp_path / "study")
    path = sorted(folder.glob(pattern))[0]
    path.write_bytes(path.read_bytes()[:-20])
    for later in {folder / "confirmation.json", *folder.glob("*/*/*/test.parquet")} - {path}:
        later.unlink()
    with pytest.raises(ConfigError, match=f"{re.escape(str(path))} is damaged") as refusal:
        run_study(folder, scheduler=scheduler, quiet=True)
    named = re.search("delete (.*?), and", str(refusal.value))[1]
    path.unlink() if named == "it" else shutil.rmtree(named)
    found = run_study(folder, scheduler=scheduler, quiet=True).confirmation.comparison
    assert found.J.value == pytest.approx(0.0139, abs=0.01)


def test_overwritten_bytes_of_weights_and_scores_are_noticed(fresh, tmp_path):
    folder = StudyFolder(shutil.copytree(fresh, tmp_path / "study"))
    confirmation = show_study(folder.path).confirmation
    store, candidate = folder.models(confirmation.suite), confirmation.baseline
    seed = candidate.seeds[0]
    for name, at, read in [
        ("weights.safetensors", -40, lambda: store.weights(candidate, seed)),
        ("validation.parquet", 50, lambda: store.scores(candidate, "validation")),
    ]:
        content = bytearray((path := store.folder(candidate, seed) / name).read_bytes())
        content[at] ^= 1
        path.write_bytes(content)
        with pytest.raises(ConfigError, match=f"{name} is damaged"):
            read()


def test_damaged_scores_and_steps_are_named_where_they_are_read(tmp_path, scheduler, capsys):
    folder = shutil.copytree(RELEASED, tmp_path / "study")
    (folder / "mlflow.db").unlink()
    (folder / "trials/0001/steps.parquet").write_bytes(b"PAR1")
    assert run_study(folder, scheduler=scheduler, quiet=True).confirmed
    assert "0001/steps.parquet is damaged" in capsys.readouterr().err

    next(folder.glob("confirmation/*/*/test.parquet")).write_bytes(b"PAR1")
    with pytest.raises(ConfigError, match=r"(?s)test\.parquet is damaged.*confirmation\.json"):
        write_report(folder)

    (folder / "baselines.parquet").write_bytes(b"PAR1")
    with pytest.raises(ConfigError, match=r"(?s)baselines\.parquet is damaged.*delete it"):
        rerun_trial(folder, scheduler=scheduler)
    (folder / "baselines.parquet").unlink()
    recorded, again = rerun_trial(folder, scheduler=scheduler)
    assert again.scores == pytest.approx(recorded.scores, abs=0.01)
