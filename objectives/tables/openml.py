"""OpenML data sets and suites, fetched by scikit-learn and kept in the cache folder."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.client import HTTPException
from typing import Any

import pandas as pd
from sklearn.datasets import _openml, fetch_openml
from sklearn.externals._arff import ArffException

from dagzoo.core.files import atomic_write
from objectives.scoring.baselines import cache_folder
from objectives.tables.cells import fold
from objectives.tables.sheet import Sheet, check_size, from_frame
from objectives.tables.source import TableSource
from objectives.tables.table import TableError, digest


def suite_members(suite: str) -> list[int]:
    with _fetching(f"openml-suite:{suite}"):
        found = _reply(f"study/{suite}")["study"]["data"]["data_id"]
        # The server writes a list of one as its only item.
        return sorted(set(map(int, found if isinstance(found, list) else [found])))


def read_openml(number: int, source: TableSource) -> Sheet:
    place = f"openml:{number}"
    with _fetching(place):
        about = _reply(f"data/{number}")["data_set_description"]
        features = _reply(f"data/features/{number}")["data_features"]["feature"]
        targets = [f["name"] for f in features if f["is_target"] == "true"]
        sparse = about["format"].lower() == "sparse_arff"
        check_size(place, 0 if sparse else _row_count(number), len(features))  # before the download
        typed = [name for name, kind in source.types.items() if kind != "drop"]
        named = {fold(name) for name in (source.group, source.time, *typed) if name}
        named |= set(map(fold, [source.target] if source.target else targets))
        flagged = [
            f["name"] for f in features if "true" in (f["is_ignore"], f["is_row_identifier"])
        ]
        wanted = [name for name in flagged if fold(name) in named]
        frame = _frame(number, place, wanted, sparse)
    absent = {name: "as OpenML advises" for name in flagged if name not in wanted}
    sheet = from_frame(
        f"{about['name']} ({number})", place, frame.reindex(columns=[*frame, *absent])
    )
    return replace(sheet, target=targets[0] if len(targets) == 1 else None, absent=absent)


def _frame(number: int, place: str, flagged: list[str], sparse: bool) -> pd.DataFrame:
    """The columns that OpenML does not flag, and these. Kept as Parquet, since ARFF is slow."""
    path = cache_folder() / "openml" / f"{number}-{digest(*flagged)}.parquet"
    with suppress(OSError, ValueError):
        kept = pd.read_parquet(path)
        return kept.astype(dict.fromkeys(kept.attrs["categories"], "category"))
    # A flagged column comes only as a target, and a real target is refused if a label is missing.
    # The other parser fails on pandas 3 where the categories are numbers.
    found = fetch_openml(
        data_id=number,
        target_column=flagged or None,
        as_frame=not sparse,
        parser="liac-arff",
        data_home=path.parent,
    )
    if sparse:
        check_size(place, *found.data.shape)
        found.frame = pd.DataFrame(found.data.toarray(), columns=found.feature_names)
        for name in found.categories.keys() & set(found.frame):
            codes = found.frame[name].fillna(-1).astype(int)
            found.frame[name] = pd.Categorical.from_codes(codes, found.categories[name])
    # Parquet forgets that a column with no values held categories.
    found.frame.attrs["categories"] = list(found.frame.select_dtypes("category"))
    with suppress(OSError), atomic_write(path) as draft:
        draft.write_bytes(found.frame.to_parquet())
    return found.frame


def _row_count(number: int) -> int:
    qualities = _reply(f"data/qualities/{number}").get("data_qualities", {}).get("quality", [])
    return next((int(float(q["value"])) for q in qualities if q["name"] == "NumberOfInstances"), 0)


def _reply(address: str) -> Any:
    """Through scikit-learn's client, which retries, and shares its cache with `fetch_openml`."""
    url = _openml._DATA_INFO.replace("data/{}", address)
    home = str(cache_folder() / "openml")
    return _openml._get_json_content_from_openml_api(url, "OpenML has no such id", home)


@contextmanager
def _fetching(place: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of each retry
            yield
    except TableError:
        raise
    except (KeyError, TypeError, StopIteration, ArffException) as error:
        raise TableError(
            f"{place} cannot be read: OpenML's reply is malformed ({error})."
        ) from None
    except (OSError, ValueError, EOFError, HTTPException) as error:
        raise TableError(
            f"{place} cannot be fetched: {str(error).rstrip('.')}. Check the id and the network, "
            "or download the table and give its file."
        ) from None
