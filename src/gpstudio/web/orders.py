"""What the server asks of a worker process, and what the worker tells it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gpstudio.locales import Message
from gpstudio.options import ReadOptions

Kind = Literal["study", "suggestions", "predictions"]


@dataclass(frozen=True)
class Order:
    kind: Kind
    file: Path
    options: ReadOptions
    model: Path | None = None  # the result folder that predicts


@dataclass(frozen=True)
class Step:
    """The arguments of a progress callback."""

    what: Message
    done: int
    total: int


# A finished folder, or the reason why there is none, is the last thing told.
Event = Step | Path | Message
