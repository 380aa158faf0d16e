"""How every benchmark here measures time and memory. Megabytes are 10⁶ bytes.

It imports only the standard library until a measure needs more, since peers run it in
environments of their own. Memory is read from Linux's /proc.
"""

import ctypes
import multiprocessing
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple


class Stopwatch:
    """Runs from when it is made."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    @property
    def wall(self) -> float:
        return time.perf_counter() - self._wall

    @property
    def cpu(self) -> float:
        """Seconds of this process, in all its threads."""
        return time.process_time() - self._cpu


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """A call's CPU seconds, and its result."""
    watch = Stopwatch()
    result = function(*arguments)
    return watch.cpu, result


def megabytes() -> float:
    """What this process holds now."""
    return _status("VmRSS")


def peak_megabytes() -> float:
    """The most that this process has held. getrusage would start from its parent's peak."""
    return _status("VmHWM")


def _status(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024e-6


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result of a call whose imports, caches and peak of memory are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def call_cost(function: Callable[..., Any], *arguments: Any) -> Cost:
    """With the memory that the call adds. It runs in a fork, so that none pays for another."""

    def measure() -> None:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        watch, held = Stopwatch(), megabytes()
        function(*arguments)
        answer.put(Cost(watch.wall, watch.cpu, peak_megabytes() - held))

    context = multiprocessing.get_context("fork")
    answer = context.SimpleQueue()
    process = context.Process(target=measure)
    process.start()
    process.join()
    assert process.exitcode == 0
    return answer.get()


def command_cost(words: Sequence[object], status: int = 0, until: str | None = None) -> Cost:
    """Until the command ends with this status, or prints `until` and is stopped.

    Memory is the peak over all its processes, with shared pages counted once.
    """
    import psutil

    watch, used, peak, looked = Stopwatch(), sum(os.times()[2:4]), 0, 0.0
    with tempfile.NamedTemporaryFile() as output:
        said = Path(output.name)
        process = psutil.Popen([*map(str, words)], stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None and not (until and until.encode() in said.read_bytes()):
            if (now := watch.wall) > looked + min(now / 10, 1):  # a look takes milliseconds
                with suppress(psutil.Error):
                    family, looked = [process, *process.children(recursive=True)], now
                    peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(0.01)
        wall = watch.wall
        if process.poll() is None:
            process.terminate()
        assert process.wait() == status, said.read_text()
    return Cost(wall, sum(os.times()[2:4]) - used, peak / 1e6)
