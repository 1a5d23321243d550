"""The messages that the server and a worker process exchange."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gpstudio.locales import Message
from gpstudio.options import ReadOptions

JobKind = Literal["study", "suggestions", "predictions"]


@dataclass(frozen=True)
class JobRequest:
    kind: JobKind
    file: Path
    options: ReadOptions
    model: Path | None = None  # the result folder that predicts


@dataclass(frozen=True)
class ProgressUpdate:
    """The arguments of a progress callback."""

    what: Message
    done: int
    total: int


# The last message is the finished folder, or the error.
WorkerMessage = ProgressUpdate | Path | Message
