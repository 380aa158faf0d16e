import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dagzoo import ConfigError
from objectives import TableSource, build_suite
from prior_search.record.folder import StudyFolder
from prior_search.record.frames import read_frames, write_frames
from prior_search.settings.loading import load_study

RNG = np.random.default_rng(0)
CODES, VALUES = RNG.integers(0, 5, 200), RNG.normal(size=200)
COLUMNS = {
    "numbered category": pd.Categorical(CODES),
    "numbered category with gaps": pd.Categorical(CODES, range(5)).remove_categories(0),
    "category of days": pd.Categorical(pd.Timestamp("2020") + pd.to_timedelta(CODES, "D")),
    "mixed category": pd.Categorical([1, 2, 3, 4, "5"][code] for code in CODES),
    "bands": pd.cut(VALUES[::-1], 4),
    "sparse": pd.arrays.SparseArray(CODES == 0),
    "huge": [2**70 * int(code) for code in CODES],
    "Python integers": pd.Series([None, *CODES[1:].tolist()], dtype=object),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_stored_frame_gives_the_same_suite(tmp_path, kind):
    study = load_study("smoke", {"suite.families": ["own"]}, [TableSource(frame="f", target="y")])
    frames = {"f": pd.DataFrame({"a": VALUES, "x": COLUMNS[kind], "y": VALUES > 0})}
    write_frames(StudyFolder(tmp_path), study, frames)
    stored = read_frames(StudyFolder(tmp_path), study)
    assert build_suite(study.suite, stored).hash == build_suite(study.suite, frames).hash


PEOPLE = pd.DataFrame(
    {
        "name": [f"Person {n}" for n in range(200)],
        "household": [f"Family {n // 4}" for n in range(200)],
        "religion": pd.Categorical.from_codes(CODES, [f"Faith {n}" for n in range(5)]),
        "town": pd.Categorical(["Hidden", *["North", "South"] * 99, "North"]),
        "a": VALUES,
        "y": [None, *CODES[1:] % 2],
    }
)


def stored(tmp_path, frame, **options):
    table = TableSource(frame="f", target="y", **options)
    study = load_study("smoke", {"suite.families": ["own"]}, [table])
    said = write_frames(StudyFolder(tmp_path), study, {"f": frame})
    return study, read_frames(StudyFolder(tmp_path), study), said


def test_only_what_the_study_uses_is_stored_and_the_user_is_told(tmp_path):
    study, frames, said = stored(tmp_path, PEOPLE, group="household", types={"religion": "drop"})
    [path] = (tmp_path / "frames").iterdir()
    assert str(path) in said[0]
    held = str(pq.read_table(path).to_pydict()) + str(frames["f"].town.cat.categories)
    assert "North" in held
    assert not any(word in held for word in ["Person", "Family", "Faith", "Hidden", str(VALUES[0])])
    suite = build_suite(study.suite, frames)
    assert suite.hash == build_suite(study.suite, {"f": PEOPLE}).hash
    assert "left out (not stored with the study): 'name'" in suite.describe()


def test_a_column_that_was_not_stored_cannot_come_back_empty(tmp_path):
    study, frames, _ = stored(tmp_path, PEOPLE, types={"religion": "drop"})
    wanted = (TableSource(frame="f", target="y", types={"religion": "cat"}),)
    with pytest.raises(ConfigError, match=r"'religion' was left out \(not stored"):
        build_suite(study.suite.model_copy(update={"tables": wanted}), frames)


@pytest.mark.parametrize("library", ["arrow", "polars"])
def test_other_tables_give_the_suite_of_their_dataframe(tmp_path, library):
    frame = PEOPLE.assign(religion=pd.Categorical(["7", "30", "100", "100"] * 50))
    frame["day"] = pd.date_range("2024", periods=200).date
    table = pa.table(frame).replace_schema_metadata()
    if library == "polars":
        table = pytest.importorskip("polars").from_arrow(table)
    study, frames, _ = stored(tmp_path, table, time="day")
    assert len({build_suite(study.suite, {"f": f}).hash for f in (frame, table, frames["f"])}) == 1
    with pytest.raises(ConfigError, match=r"is a dict\. Give a pandas or polars DataFrame"):
        build_suite(study.suite, {"f": {}})


def test_a_damaged_frame_is_named(tmp_path):
    study, *_ = stored(tmp_path, PEOPLE)
    [path] = (tmp_path / "frames").iterdir()
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ConfigError, match=f"{path.name} is damaged"):
        read_frames(StudyFolder(tmp_path), study)
