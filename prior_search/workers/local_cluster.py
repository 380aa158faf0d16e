"""A private Dask cluster on this machine, which admits nobody else and ends with its driver."""

import asyncio
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from pathlib import Path

import dask.config
from distributed import LocalCluster, Nanny
from filelock import FileLock

from prior_search.workers.tls import PrivateSecurity

SCRATCH, IN_USE = "prior-search-", "scratch.lock"

LOCAL_SETTINGS = {
    # Dask's HTTP servers cannot be turned off, but they can be left with nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Jobs take seconds, and watching them by the millisecond only slows them.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "500ms",
    # The driver watches for hangs. Dask would also restart the workers after a long Ctrl-Z.
    "distributed.scheduler.worker-ttl": None,
    # A worker holds nothing that it could spill, so one that paused would never go on.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.target": False,
    # Dask's own setting hands freed memory back at once, and every training step faults it in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    # Dask limits the other numerical libraries. Apple's Accelerate cannot be limited once it runs.
    "distributed.nanny.pre-spawn-environ.VECLIB_MAXIMUM_THREADS": 1,
}

PRELOAD = """
import ctypes, signal, sys

# Ctrl-C reaches the whole process group, and it is the driver's to answer.
signal.signal(signal.SIGINT, signal.SIG_IGN)
if sys.platform == "linux":
    # Dask ends an orphan from a Python thread, which never runs while a hung job holds the GIL.
    PR_SET_PDEATHSIG = 1
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
"""


@contextmanager
def local_cluster(count: int) -> Iterator[LocalCluster]:
    with (
        _scratch() as scratch,
        dask.config.set(LOCAL_SETTINGS, temporary_directory=scratch),
        _spawn_cleanly(),
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            # Without TLS, a scheduler runs code for any user of the machine.
            security=PrivateSecurity.temporary(),  # type: ignore[no-untyped-call]
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            preload=[PRELOAD],
        ) as cluster,
    ):
        try:
            yield cluster
        finally:
            cluster.sync(_stop, list(cluster.workers.values()))


@contextmanager
def _scratch() -> Iterator[str]:
    """Workers import from their scratch folder, so it must be no other user's."""
    for path in Path(tempfile.gettempdir()).glob(f"{SCRATCH}*/dask-scratch-space"):
        # Left by a driver that was killed, if its lock is free. Dask's folder comes after the lock.
        lock = path.with_name(IN_USE)
        with suppress(OSError):
            if lock.exists() and (os.name != "posix" or path.parent.lstat().st_uid == os.geteuid()):
                with FileLock(lock, timeout=0):
                    shutil.rmtree(path.parent)
    with tempfile.TemporaryDirectory(prefix=SCRATCH) as scratch, FileLock(Path(scratch, IN_USE)):
        yield scratch


async def _stop(nannies: list[Nanny]) -> None:
    """Left to itself, Dask gives a job that nobody wants four seconds to end."""
    await asyncio.gather(*(nanny.close(timeout=1) for nanny in nannies), return_exceptions=True)


@contextmanager
def _spawn_cleanly() -> Iterator[None]:
    """Keep workers from running the caller's script again, and their settings from staying on."""
    main, environment = sys.modules["__main__"], dict(os.environ)
    spec = getattr(main, "__spec__", None)
    # multiprocessing imports the main module in a new process unless it has this name.
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
        for name in [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]:
            os.environ.pop(name, None)
            if name in environment:
                os.environ[name] = environment[name]
