"""One model, trained on a fixed prior with a study's settings, at any budget."""

import os
from pathlib import Path
from statistics import fmean
from typing import Any

import sandwich
from dagzoo import TaskSource
from prior_search.cli.outputs import checkpoint_path
from prior_search.progress import plain_console, share_shown
from prior_search.settings.learners import Setup
from sandwich import Step, Trained

RECENT_STEPS = 20
# Each holds two pools of tasks in memory, and this many outrun any one model.
MOST_GENERATORS = 16


def pretrain(
    prior: TaskSource, setup: Setup, seed: int, generators: int | None, path: Path
) -> dict[str, Any]:
    """Write a checkpoint to `path`, carrying on from the state that a killed run left beside it.

    Under torchrun the processes share the run, and all but the first end in silence.
    """
    state = path.with_name(f"{path.name}.state")
    if not state.exists():
        sandwich.check_budget(prior, setup.model, setup.training)
    setup.model.check()
    prior.check()

    from sandwich.training.ranks import torchrun_group

    with torchrun_group(setup.training.device) as rank:
        trained = _train(prior, setup, seed, generators, state, quiet=rank > 0)
    if rank:
        raise SystemExit(0)
    sandwich.save_checkpoint(checkpoint_path(path), trained)  # a file may have come since
    state.unlink(missing_ok=True)
    return {
        "checkpoint": str(path),
        "seed": seed,
        "cells": trained.steps[-1].cells,
        "steps": len(trained.steps),
        "loss": fmean(step.loss for step in trained.steps[-RECENT_STEPS:]),
        "clipped_share": trained.clipped_share,
        "generate_seconds": trained.generate_seconds,
        "train_seconds": trained.train_seconds,
    }


def _train(
    prior: TaskSource, setup: Setup, seed: int, generators: int | None, state: Path, quiet: bool
) -> Trained:
    training = setup.training
    if generators is None:
        from dask.system import CPU_COUNT  # unlike os.cpu_count, it knows a container's limit

        cores = CPU_COUNT // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        generators = min(max(cores - training.threads, 0), MOST_GENERATORS)
    console = plain_console(stderr=True)
    console.quiet = quiet
    if state.exists():
        console.print(f"Carrying on from {state}.")
    losses: list[float] = []

    def on_step(step: Step) -> None:
        losses[:] = [*losses[1 - RECENT_STEPS :], step.loss]
        show(step.share, f"{step.share:.0%} of {training.cells:,} cells, loss {fmean(losses):.3f}")

    with share_shown(console) as show:
        return sandwich.train(
            prior,
            setup.model,
            training,
            seed,
            on_step=on_step,
            generators=generators,
            state_path=state,
            distributed=True,
        )
