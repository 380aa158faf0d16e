"""Closed streams, a killed `ui`, and what other systems do differently."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
from distributed import Client

from dagzoo import ConfigError
from dagzoo.core.files import atomic_write
from prior_search.tracking import ui
from prior_search.workers.local_cluster import local_cluster

RELEASED = Path(__file__).parent / "released/format-1"
PROGRAM = [sys.executable, "-m", "prior_search"]
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


def shell(redirection, *words, **streams):
    line = ["bash", "-c", f'exec "$@" {redirection}', "bash", *PROGRAM, *words]
    return subprocess.run(line, stderr=subprocess.PIPE, text=True, env=BUFFERED, **streams)


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_is_no_error(closed):
    done = shell(closed, "show", RELEASED, stdout=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, "")
    assert ("Verdict" in done.stdout) == (closed == "2>&-")


@pytest.mark.parametrize("name", ["show", "export"])  # one prints through rich, one is buffered
def test_a_broken_pipe_ends_quietly_and_a_full_disk_is_named(name):
    reading, writing = os.pipe()
    os.close(reading)
    done = shell("", name, RELEASED, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "")
    if sys.platform == "linux":
        done = shell(">/dev/full", name, RELEASED)
        assert (done.returncode, done.stderr) == (1, "Error: [Errno 28] No space left on device\n")


def test_the_server_ends_with_a_killed_ui(tmp_path, free_port, wait_until):
    folder = shutil.copytree(RELEASED, tmp_path / "study")
    command = [*PROGRAM, "ui", folder, "--no-browser", "--port", str(free_port())]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        line, family = process.stdout.readline(), process.children(recursive=True)
        process.kill()

    def has_ended(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    try:
        assert line.startswith("MLflow is at")
        assert len(family) >= 2
        wait_until(lambda: all(map(has_ended, family)), 30)
    finally:
        for child in family:
            with suppress(psutil.NoSuchProcess):
                child.kill()


def test_a_port_that_answers_is_taken_even_where_it_can_be_bound(monkeypatch):
    # As macOS binds loopback beside a server that listens on every address.
    monkeypatch.setattr(socket, "create_server", partial(socket.create_server, reuse_port=True))
    with socket.create_server((ui.HOST, 0)) as other:
        taken = other.getsockname()[1]
        monkeypatch.setattr(ui, "USUAL_PORT", taken)
        assert ui._free_port(None) != taken
        with pytest.raises(ConfigError, match=f"port {taken}: Address already in use"):
            ui._free_port(taken)


def test_workers_start_with_accelerate_on_one_thread(monkeypatch):
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    with local_cluster(1) as cluster, Client(cluster) as client:
        assert client.submit(os.getenv, "VECLIB_MAXIMUM_THREADS").result() == "1"
    assert "VECLIB_MAXIMUM_THREADS" not in os.environ


def test_a_folder_takes_an_empty_ones_place_under_the_rule_of_windows(tmp_path, monkeypatch):
    def replace(source, target):
        if target.is_dir():
            raise PermissionError("Access is denied")
        source.rename(target)

    def write():
        with atomic_write(tmp_path / "tasks") as draft:
            draft.mkdir()
            (draft / "part").touch()

    monkeypatch.setattr(Path, "replace", replace)
    (tmp_path / "tasks").mkdir()
    write()
    with pytest.raises(OSError, match="not empty"):
        write()
    assert [path.name for path in tmp_path.rglob("*")] == ["tasks", "part"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (wall := tmp_path / "__pycache__").touch()  # a file in a folder's way stops root as well
    script = tmp_path / "script.py"
    script.write_text(
        "from dagzoo.kernels.compiling import kernel\nprint(kernel(lambda x: x + 1)(2))"
    )
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(wall))
    assert subprocess.check_output([sys.executable, script], env=os.environ | homes) == b"3\n"
