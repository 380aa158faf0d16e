"""Where a model runs, and with what threads and precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dagzoo import ConfigError


def find_device(name: str) -> torch.device:
    """The device that `auto`, `cpu` or `cuda` stands for here."""
    if name not in ("auto", "cpu", "cuda"):
        raise ConfigError(f"device = {name!r}: it must be auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise ConfigError("device = 'cuda', but torch finds no GPU here: use auto or cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def cpu_settings(threads: int) -> Iterator[None]:
    """Fixes the threads and float32, and flushes the subnormals that sharp attention makes."""
    before, dtype = torch.get_num_threads(), torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    flushing = bool(torch.tensor(1e-30) * 1e-10 == 0)  # torch has no getter for this
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_default_dtype(dtype)
        torch.set_num_threads(before)
        torch.set_flush_denormal(flushing)
