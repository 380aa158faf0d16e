"""A study that release 0.1.0 ran on a table with every kind of leak that it did not see.

Its rows come twice, `code` determines the label, `PATIENTID` is an id, and `born` has two-digit
years. The study must carry on as it was, while a new study on the table gets today's checks.
"""

import shutil
from pathlib import Path

import pytest

from objectives import TableError, TableSource, build_suite
from prior_search import rerun_trial, run_study
from prior_search.record.folder import StudyFolder
from prior_search.record.frames import read_frames

SUITE = "aba825a78995bad7"


@pytest.fixture
def folder(tmp_path):
    released = Path(__file__).parent / "released/format-1-frame"
    return StudyFolder(shutil.copytree(released, tmp_path / "study"))


def test_its_episodes_are_the_same_from_its_frame_and_from_a_file(folder, tmp_path):
    study = folder.read_study()
    frames = read_frames(folder, study)
    assert build_suite(study.suite, frames).hash == SUITE

    frames["frame 1"].to_csv(tmp_path / "survey.csv", index=False)
    frames["frame 1"].to_csv(tmp_path / "backup.csv.gz", index=False)  # was no table in a folder
    table = TableSource(path=str(tmp_path), target="label", encoding="utf-8-sig")
    assert build_suite(study.suite.model_copy(update={"tables": (table,)})).hash == SUITE


def test_a_new_study_on_its_table_gets_todays_checks(folder):
    study = folder.read_study()
    frames, today = read_frames(folder, study), study.suite.model_copy(update={"table_rules": 2})
    with pytest.raises(TableError, match="either century"):
        build_suite(today, frames)
    table = today.tables[0].model_copy(update={"last_year": 2025})
    summary = build_suite(today.model_copy(update={"tables": (table,)}), frames).describe()
    for line in ["(leak): 'code'", "(identifier): 'name', 'PATIENTID'", "80 row(s) repeat"]:
        assert line in summary


def test_it_reruns_and_carries_on_and_its_frame_stays_whole(folder, scheduler):
    [stored] = (folder.path / "frames").iterdir()
    before = stored.read_bytes()
    recorded, again = rerun_trial(folder.path, 0, scheduler=scheduler)
    assert again.scores == pytest.approx(recorded.scores, abs=0.03)  # on any make of processor
    ranking = run_study(folder.path, trials=2, scheduler=scheduler, quiet=True)
    assert [trial.result.suite for trial in ranking.trials] == [recorded.result.suite] * 2
    assert stored.read_bytes() == before
