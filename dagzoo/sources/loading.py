"""From a prior's file to its task source."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from dagzoo.core.settings import validate
from dagzoo.core.yaml_files import read_yaml
from dagzoo.prior import Prior
from dagzoo.sources.base import TaskSource


def read_file(path: Path) -> TaskSource:
    return validate(Prior, read_yaml(path), str(path))


def _read(data: object) -> TaskSource:
    return data if isinstance(data, TaskSource) else Prior.model_validate(data)


AnySource = Annotated[SerializeAsAny[TaskSource], BeforeValidator(_read)]
