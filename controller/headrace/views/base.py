"""What the read models share."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from headrace.api.base import Json


class View(BaseModel):
    """Its JSON is what `-o json` prints and what the page gets, so every field is always there."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True, defer_build=True)

    def to_json(self) -> Json:
        return self.model_dump(mode="json", by_alias=True)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    spellings = {name.lower(): name for name in known}
    near = get_close_matches(word[:256].lower(), spellings, n=1, cutoff=0.7)
    return f" Did you mean {spellings[near[0]]}?" if near else ""
