"""What the page may send."""

import secrets
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field, StringConstraints

Label = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]
Seconds = Annotated[float, Field(allow_inf_nan=False, ge=-1e8, le=1e8)]
Name = Annotated[str, Field(max_length=1000)]
NameInQuery = Annotated[str, Query(max_length=1000)]
Track = Annotated[int, Field(ge=0, lt=1_000_000)]


class NamedStretch(BaseModel):
    start_s: Seconds
    end_s: Seconds
    label: Label


class MarkedEvent(NamedStretch):
    track: Track = 0
    columns: dict[str, str] = {}
    """The other cells of its row in the label file."""


class Correction(BaseModel):
    path: Name
    version: Name | None
    """Of the label file that was edited, or None if there was none."""
    events: list[MarkedEvent]
    overrides: bool = False


class Ticketed(BaseModel):
    """A change to the model. The page can cancel it by its ticket."""

    ticket: Name = Field(default_factory=secrets.token_hex)


class Enrolment(NamedStretch, Ticketed):
    path: Name | None = None
    """None for the live stream."""
    track: Track | None = None
    """None for whoever performs."""


class Forgetting(Ticketed):
    label: Name


class Renaming(Forgetting):
    to: Label


class Removal(Ticketed):
    name: Name


class Verdict(Removal):
    is_right: bool


class Undoing(BaseModel):
    revision: int
