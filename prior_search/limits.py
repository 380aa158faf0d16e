"""When a job is given up. Limits decide only whether a trial fails, and never what it scores."""

from pydantic import Field

from dagzoo.config import Block


class Limits(Block):
    """Time limits on the training and scoring of one model."""

    stall_minutes: float = Field(
        30, gt=0, description="A model that takes no step for this long is hung; its trial fails."
    )
    model_minutes: float | None = Field(
        None, gt=0, description="A model that takes longer than this in all fails its trial."
    )
