"""Reads a study folder and fills in the page."""

import os
from pathlib import Path

from prior_search.folder import StudyFolder
from prior_search.pages import write_page


def write_report(folder: StudyFolder | str | os.PathLike[str]) -> Path:
    """Write the folder's report.html from its files alone, and return its path."""
    folder = folder if isinstance(folder, StudyFolder) else StudyFolder(folder)
    path = folder.path / "report.html"
    write_page(path, "report/page.html", ranking=folder.read_ranking())
    return path
