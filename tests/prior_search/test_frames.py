import numpy as np
import pandas as pd
import pytest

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
    "bands": pd.cut(VALUES, 4),
    "sparse": pd.arrays.SparseArray(CODES == 0),
    "huge": [2**70 * int(code) for code in CODES],
    "Python integers": pd.Series([None, *CODES[1:].tolist()], dtype=object),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_stored_frame_gives_the_same_suite(tmp_path, kind):
    study = load_study("smoke", {"suite.families": ["own"]}, [TableSource(frame="f", target="y")])
    frames = {"f": pd.DataFrame({"a": VALUES, "x": COLUMNS[kind], "y": CODES % 2})}
    write_frames(StudyFolder(tmp_path), study, frames)
    stored = read_frames(StudyFolder(tmp_path), study)
    assert build_suite(study.suite, stored).hash == build_suite(study.suite, frames).hash
