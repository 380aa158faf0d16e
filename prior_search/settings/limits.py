"""When a job is given up. Limits decide only whether a trial fails, and never what it scores."""

from pydantic import Field

from dagzoo.core.settings import Block


class Limits(Block):
    """Time limits on the training and scoring of one model."""

    stall_minutes: float = Field(
        30, gt=0, description="A model that takes no step for this long is hung; its trial fails."
    )
    model_minutes: float | None = Field(
        None, gt=0, description="A model that takes longer than this in all fails its trial."
    )

    @property
    def silent_seconds(self) -> float:
        """How long a job may give no sign of life."""
        return 60 * min(self.stall_minutes, self.model_minutes or self.stall_minutes)

    @property
    def hung(self) -> str:
        key = "stall_minutes" if self.silent_seconds == 60 * self.stall_minutes else "model_minutes"
        return f"It hung: no step in {self.silent_seconds / 60:g} minutes (limits.{key})."
