"""OpenML, served from the real replies that scikit-learn keeps for its own tests."""

import gzip
import hashlib
import io
import json
import re
from http.client import IncompleteRead
from pathlib import Path
from urllib.error import HTTPError, URLError

import pytest
from sklearn.datasets import _openml

from objectives import SuiteConfig, TableError, TableSource, build_suite
from objectives.tables.openml import read_openml
from prior_search.record.folder import StudyFolder
from prior_search.record.frames import read_frames, write_frames
from prior_search.settings.loading import load_study

REPLIES = Path(_openml.__file__).parent / "tests" / "data" / "openml"
KEPT = sorted(int(folder.name[3:]) for folder in REPLIES.glob("id_*"))
IRIS, ZOO, CPU, TITANIC, AUSTRALIAN, ABSENT = 61, 62, 561, 40945, 292, 99999


class Reply(io.BytesIO):
    def info(self):
        return {}


class Server:
    def __init__(self):
        self.asked, self.members, self.down, self.cut = [], [], set(), False

    def __call__(self, request):
        self.asked.append(url := request.full_url)
        if "/study/" in url:
            study = {"id": "99", "main_entity_type": "task", "data": {"data_id": self.members}}
            return Reply(json.dumps({"study": study}).encode())
        kind, number = re.search(r"(\w+)/(\d+)(?:/[^/]*)?$", url).groups()
        if "/json/" not in url:
            if self.cut:
                raise IncompleteRead(b"@relation")
            return Reply(self.stored(f"*/data-v1-dl-{number}.arff.gz"))
        if int(number) in self.down:
            raise URLError("no network")
        if int(number) not in KEPT:
            raise HTTPError(url, 412, "Precondition Failed", {}, None)
        code = {"data": "jd", "features": "jdf", "qualities": "jdq"}[kind]
        reply = json.loads(self.stored(f"id_{number}/api-v1-{code}-{number}.json.gz"))
        if kind == "data":  # scikit-learn shortened the larger data sets
            checksum = hashlib.md5(self.stored(f"id_{number}/data-*")).hexdigest()
            reply["data_set_description"]["md5_checksum"] = checksum
        return Reply(json.dumps(reply).encode())

    def stored(self, pattern):
        return gzip.decompress(next(REPLIES.glob(pattern)).read_bytes())


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIOR_SEARCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(_openml, "urlopen", server := Server())
    monkeypatch.setattr(_openml.time, "sleep", lambda seconds: None)
    return server


def fetched(table):
    return build_suite(SuiteConfig(tables=[table], cells=1, families=["own"]))


@pytest.mark.parametrize("number", KEPT)
def test_every_reply_is_read_and_then_comes_from_the_cache(server, number):
    first = read_openml(number, TableSource(openml=number))
    asked = len(server.asked)
    again = read_openml(number, TableSource(openml=number))
    assert first.cells.size and first.cells.astype(object).equals(again.cells.astype(object))
    assert list(first.cells.dtypes == "category") == list(again.cells.dtypes == "category")
    assert len(server.asked) == asked


def test_titanic_has_its_classes_and_types(server):
    summary = fetched(f"openml:{TITANIC}").describe()
    assert "1,309 rows; target 'survived' has 2 classes: '0' (809), '1' (500)" in summary
    assert "numeric: 'pclass', 'age', 'sibsp', 'parch', 'fare'" in summary


def test_a_sparse_data_set_keeps_its_labels(server):
    assert "target 'Y' has 2 classes: '-1'" in fetched(f"openml:{AUSTRALIAN}").describe()


def test_a_target_may_lack_labels_and_a_row_id_may_be_the_group(server):
    assert "want of a label: 2 row(s)" in fetched(f"openml:{TITANIC}:EMBARKED").describe()
    assert "left out (as OpenML advises): 'animal'" in fetched(f"openml:{ZOO}").describe()
    assert "from other groups" in fetched({"openml": ZOO, "group": "animal"}).describe()


def test_a_cut_download_and_an_unknown_id_are_named(server):
    server.cut = True
    with pytest.raises(TableError, match="openml:61 cannot be fetched: IncompleteRead"):
        fetched("openml:61")
    with pytest.raises(TableError, match="openml:99999 cannot be fetched: OpenML has no such id"):
        fetched(f"openml:{ABSENT}")
    server.cut = False
    assert fetched("openml:61").table_hashes.keys() == {"iris (61)"}


def test_a_data_set_past_the_limit_is_not_downloaded(server, monkeypatch):
    monkeypatch.setattr("objectives.tables.sheet.MAX_CELLS", 700)
    with pytest.raises(TableError, match="limit of 700 cells"):
        fetched("openml:61")
    assert all("/json/" in url for url in server.asked)


@pytest.mark.parametrize(
    "table", ["openml-suite:99", {"openml_suite": 99}, {"openml-suite": "OpenML-CC18"}]
)
def test_a_suite_brings_its_usable_data_sets_and_lists_the_others(server, table):
    server.members = list(map(str, [IRIS, CPU, ZOO, ABSENT]))
    suite = fetched(table)
    assert suite.table_hashes.keys() == {"iris (61)", "zoo (62)"}
    assert re.search(r"skipped .*: openml:561 is for regression", suite.describe())
    assert re.search("openml:99999.*no such id", suite.describe())


def test_a_suite_with_nothing_usable_is_refused(server):
    server.members = str(CPU)
    with pytest.raises(TableError, match=r"No data set of openml-suite:99 can be used:\n.*561"):
        fetched("openml-suite:99")
    with pytest.raises(ValueError, match="has its own target"):
        TableSource.parse("openml-suite:99:class")


def test_a_stored_study_resumes_on_the_same_data_sets(server, tmp_path, monkeypatch):
    server.members, server.down = list(map(str, [IRIS, ZOO, TITANIC])), {ZOO}
    study = load_study("smoke", {"suite.families": ["own"]}, [TableSource.parse("openml-suite:99")])
    folder, first = StudyFolder(tmp_path / "study"), build_suite(study.suite)
    with folder.locked():
        folder.begin(study, first, {})
        write_frames(folder, study, {})
    # On another machine, where the suite has changed and the network holds.
    monkeypatch.setenv("PRIOR_SEARCH_CACHE", str(tmp_path / "other"))
    server.members, server.down = list(map(str, [IRIS, ZOO])), {TITANIC}
    study = folder.read_study()
    with pytest.raises(TableError, match="openml:40945 cannot be fetched"):
        build_suite(study.suite, read_frames(folder, study))
    server.down = set()
    assert build_suite(study.suite, read_frames(folder, study)).hash == first.hash
    assert build_suite(study.suite).hash != first.hash
