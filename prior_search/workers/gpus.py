"""Which of the private cluster's workers train, so that they fit the memory of its GPUs."""

import warnings
from dataclasses import replace
from typing import Any

from distributed import Client

from dagzoo import ConfigError
from prior_search.workers.job import Job

# What a process's CUDA context and kernels take, which torch's allocator does not count.
CONTEXT_BYTES = 2**30
# Other batches are padded otherwise, and scoring follows training.
HEADROOM = 1.5


class GpuRoom:
    """Tries each kind of job on the GPU before it is sent. The driver itself imports no torch."""

    def __init__(self, client: Client, limit: bool, seconds: float) -> None:
        """With `limit`, only the workers that fit get jobs. A trial step may take `seconds`."""
        self._client, self._limit, self._seconds = client, limit, seconds
        self._free: list[int] | None = None  # bytes on each GPU, before any job
        self._tried: dict[str, tuple[int, int]] = {}  # by learner: a table's cells, workers
        self.allowed: list[Any] | None = None  # names of the workers that may train; None is all

    def place(self, job: Job) -> Job:
        """The job; on the CPU, if its device is `auto` and the GPU cannot train its learner."""
        if job.training.device == "cpu" or not self._has_gpus():
            return job
        learner = f"{job.model!r} {job.training.batch_tasks}"
        cells = job.prior.table_sizes.most_cells
        tried, fit = self._tried.get(learner, (0, 0))
        # A learner keeps the device of its first job, or its trials could not be compared.
        if not tried or (fit and cells > tried):
            now, cause = self._ask(_workers_that_fit, replace(job, weights=None), self._free)
            if not now and not tried:
                cause = f"a trial step failed on the GPU ({cause})"
                if job.training.device == "cuda":
                    raise ConfigError(f"device = 'cuda', but {cause}: use auto or cpu.")
                warnings.warn(f"Running on the CPU, since {cause}.", stacklevel=2)
            fit = now or fit
            self._tried[learner] = cells, fit
            if fit and self._limit:
                self.allowed = (self.allowed or self._names())[:fit]
        device = {"device": "cuda" if fit else "cpu"}
        return replace(job, training=job.training.model_copy(update=device))

    def _has_gpus(self) -> bool:
        if self._free is None:
            # Every worker needs torch for its first job, so they import it side by side.
            counts = [
                self._client.submit(_count_gpus, workers=[name], pure=False)
                for name in self._names()
            ]
            self._free = self._ask(_free_memory) if counts and counts[0].result() else []
        return bool(self._free)

    def _names(self) -> list[Any]:
        """In the order in which they take the GPUs. Unlike addresses, names outlast a restart."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        order = sorted(workers, key=lambda address: workers[address]["nanny"] or address)
        return [workers[address]["name"] for address in order]

    def _ask(self, function: Any, *arguments: object) -> Any:
        """Of a worker that will train, since the question leaves a context on the GPU."""
        workers = self.allowed or self._names()[:1]
        future = self._client.submit(function, *arguments, workers=workers, pure=False)
        try:
            return future.result(self._seconds)
        except TimeoutError:
            raise ConfigError(
                "A trial step on the GPU did not end within limits.stall_minutes. "
                "Set training.device=cpu to do without it."
            ) from None


def _count_gpus() -> int:
    """It takes none of their memory."""
    import torch

    return torch.cuda.device_count()


def _free_memory() -> list[int]:
    import torch

    gpus = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    try:
        return [torch.cuda.mem_get_info(gpu)[0] for gpu in gpus]
    except RuntimeError:  # too full even for a context; the trial step will say so
        return [0 for _ in gpus]


def _workers_that_fit(job: Job, free: list[int]) -> tuple[int, str]:
    """By the memory of a trial step of the job; or 0, and why it failed."""
    import torch

    from sandwich import devices
    from sandwich.training.gradient import trial_step

    try:
        torch.cuda.reset_peak_memory_stats()
        with devices.cpu_settings(job.training.threads):
            trial_step(job.prior, job.model, job.training, devices.GPU)
        need = HEADROOM * torch.cuda.max_memory_reserved() + CONTEXT_BYTES
    except RuntimeError as error:
        return 0, devices.first_line(error).rstrip(".")
    finally:
        torch.cuda.empty_cache()
    # Workers take the GPUs in turn, so the fullest sets the number on each.
    return len(free) * max(1, int(min(free) // need)), ""
