"""JSON files that are there whole, or not at all."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from wsub_allennlp.core.cache import write_whole
from wsub_allennlp.core.errors import InputError


class Stored(BaseModel):
    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, self.model_dump_json(exclude_none=True) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError, ValidationError:
            raise InputError(f"{path} is missing, damaged or from a later release.") from None
