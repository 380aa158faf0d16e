"""One thread for numerical libraries, whose sums round differently on other counts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController


@contextmanager
def one_thread(libraries: Sequence[LibController] | None = None) -> Iterator[None]:
    """Hold `libraries`, by default all that are loaded, to one thread, from any Python thread."""
    if libraries is None:
        libraries = ThreadpoolController().lib_controllers
    # Else threadpoolctl ignores every thread but the first that set a limit.
    OpenBLASController.clear_controlling_thread(force=True)
    threaded = [(each, count) for each in libraries if (count := each.get_num_threads()) != 1]
    try:
        for library, _ in threaded:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in threaded:
            library.set_num_threads(count)
        OpenBLASController.clear_controlling_thread()
