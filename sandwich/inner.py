"""The inner model: the sandwich, or any module that maps a Batch to logits."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from dagzoo import ConfigError
from sandwich.batch import Batch
from sandwich.config import ModelConfig
from sandwich.network import Sandwich


def build_model(config: ModelConfig, seed: int = 0) -> nn.Module:
    """An untrained model on the CPU. The caller's random state is left as it was.

    A sandwich starts from the same weights whatever the seed: that noise says nothing about φ.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed if config.factory else 0)
        if config.factory is None:
            return Sandwich(config)
        try:
            model = pkgutil.resolve_name(config.factory)(**config.options)
        except (ImportError, AttributeError, TypeError) as error:
            raise ConfigError(
                f"model.factory = {config.factory!r}: {error}. The module must be installed, or "
                "on PYTHONPATH, wherever trials run, and the function must take model.options."
            ) from error
    if not isinstance(model, nn.Module):
        raise ConfigError(
            f"model.factory = {config.factory!r} gave a {type(model).__name__}, "
            "not a torch.nn.Module."
        )
    return model


def class_logits(logits: Tensor, batch: Batch) -> Tensor:
    """A model's output, checked, in float32, and with the classes that a task lacks ruled out."""
    wanted = (*batch.x_test.shape[:2], batch.classes.shape[1])
    if logits.shape != wanted:
        raise ConfigError(
            f"The model gave logits of shape {tuple(logits.shape)}; "
            f"(tasks, test rows, classes) is {wanted}."
        )
    return logits.float().masked_fill(~batch.classes[:, None], -torch.inf)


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
