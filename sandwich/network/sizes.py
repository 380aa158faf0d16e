"""The sandwich's sizes, which `ModelConfig` describes."""

from typing import NamedTuple


class Sizes(NamedTuple):
    rounds: int
    width: int
    latent_width: int
    heads: int
    signals: int
