"""Helper processes that end with the one that they work for."""

import os
import threading
import time
from contextlib import suppress

import psutil


def end_with(owner: int, *_: object) -> None:
    """Exit once that process has ended, however it did; else a helper waits on it for ever.

    Under a fork server the owner is not the parent, so it goes by its id.
    """

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(owner)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
