"""The forms that real numeric targets take: noisy, heavy-tailed, skewed, counted or rounded."""

import numpy as np

from dagzoo.blocks import NumericTarget
from dagzoo.kernels.compiling import Floats, f32
from dagzoo.kernels.noise import normal
from dagzoo.kernels.primitives import standardized
from dagzoo.kernels.streams import Stream
from dagzoo.observation.marginals import counted, rounded, skewed, zero_inflated
from dagzoo.shape import Shape


def observed_numbers(
    rng: Stream, settings: NumericTarget, shape: Shape, y: Floats, x: Floats
) -> Floats:
    """From the standardised target. x is (columns, rows), and no column sees these changes."""
    clean, train, rows = y, shape.train_rows, len(y)
    if scale := (stream := rng.child(0)).spread(settings.noise) * shape.noise_factor:
        y = y + normal(stream.key(), 1, rows, scale)[0]
    if (stream := rng.child(1)).random() < settings.heavy_tail_share:
        draws = np.random.default_rng(stream.key() % 2**63).standard_t(stream.uniform(1.5, 4), rows)
        y = y + (stream.log_uniform(0.05, 0.6) * draws.clip(-50, 50)).astype(f32)
    if (stream := rng.child(2)).random() < settings.varying_noise_share:
        driver = clean if stream.random() < 0.4 else x[stream.integer(0, len(x) - 1)]
        slope = stream.pick((-1, 1)) * stream.uniform(0.3, 1)
        spread = np.exp(slope * standardized(driver[None].copy())[0].clip(-3, 3))
        y = y + spread * normal(stream.key(), 1, rows, stream.log_uniform(0.15, 1))[0]
    is_count = rng.child(3).random() < settings.count_share
    changes = {
        counted: is_count,
        skewed: rng.child(4).random() < settings.skewed_share and not is_count,
        zero_inflated: rng.child(5).random() < settings.zero_inflated_share,
        rounded: rng.child(6).random() < settings.rounded_share,
    }
    for step, (change, due) in enumerate(changes.items(), 7):
        if due:
            changed = change(rng.child(step), _standardised(y, train).clip(-5, 5), train)
            y = changed if np.ptp(changed[:train]) else y
    return clean if y is clean else _standardised(y, train)


def _standardised(y: Floats, train: int) -> Floats:
    return np.asarray((y - y[:train].mean()) / y[:train].std(), f32)
