"""Where a prior is being read from, for the settings in it that name other files."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationInfo

from dagzoo.core.settings import ConfigError

MAX_FILES = 256
MAX_NESTING = 8


@dataclass(frozen=True)
class Reading:
    folder: Path = Path()  # that relative paths start from
    trail: tuple[Path, ...] = ()  # the files that are open, outermost first
    opened: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, info: ValidationInfo) -> Reading:
        return info.context if isinstance(info.context, cls) else cls()

    def entering(self, path: Path) -> Reading:
        """The same reading, inside one more file."""
        whole = path.resolve()
        if whole in self.trail:
            raise ConfigError(f"{path} is a part of itself.")
        self.opened.append(whole)
        if len(self.trail) >= MAX_NESTING or len(self.opened) > MAX_FILES:
            raise ConfigError(
                f"{path} is past the limit: a prior may name {MAX_FILES} files, {MAX_NESTING} deep."
            )
        return replace(self, folder=path.parent, trail=(*self.trail, whole))
