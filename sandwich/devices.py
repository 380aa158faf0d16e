"""Where a model runs, and with what threads and precision."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from dagzoo import ConfigError
from sandwich.training.outcome import DeviceError, Precision

CPU, GPU = torch.device("cpu"), torch.device("cuda")


def _multiply(device: torch.device) -> None:
    ones = torch.ones(8, 8, device=device)
    (ones @ ones).sum().item()


def find_device(name: str, trial: Callable[[torch.device], object] = _multiply) -> torch.device:
    """The device that `auto`, `cpu` or `cuda` stands for here.

    A GPU counts only if `trial` runs on it: torch also finds cards that it has no kernels for.
    """
    if name not in ("auto", "cpu", "cuda"):
        raise ConfigError(f"device = {name!r}: it must be auto, cpu or cuda.")
    if name == "cpu" or not torch.cuda.is_available():
        if name == "cuda":
            raise ConfigError("device = 'cuda', but torch finds no GPU here: use auto or cpu.")
        return CPU
    try:
        trial(GPU)
    except RuntimeError as error:
        cause = f"a trial step failed on the GPU ({first_line(error).rstrip('.')})"
        if name == "cuda":
            raise DeviceError(f"device = 'cuda', but {cause}: use auto or cpu.") from error
        warnings.warn(f"Running on the CPU, since {cause}.", stacklevel=2)
        return CPU
    return GPU


def first_line(error: BaseException) -> str:
    """CUDA's errors go on with advice on debugging."""
    return str(error).partition("\n")[0]


def precision(device: torch.device) -> Precision:
    """What training computes in there."""
    fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bfloat16" if fast else "float32"


@contextmanager
def own_random_state(device: torch.device) -> Iterator[Callable[[int], None]]:
    """Gives a function that seeds the CPU's generator and this GPU's, and restores both after."""
    gpus = [torch.cuda.current_device()] if device.type == "cuda" else []

    def seed(number: int) -> None:
        torch.default_generator.manual_seed(number)
        if gpus:
            torch.cuda.manual_seed(number)  # of the current GPU alone

    with torch.random.fork_rng(gpus):
        yield seed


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
