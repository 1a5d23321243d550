"""The messages that the server and a worker process exchange."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gpstudio.locales import Message
from gpstudio.options import Options
from gpstudio.web.store import Result

JobKind = Literal["study", "design", "suggestions", "predictions", "evaluation", "render"]


@dataclass(frozen=True)
class JobRequest:
    kind: JobKind
    file: Path | None  # the table, if the command reads one
    options: Options
    model: Result | None = None  # the study, if the command uses one


@dataclass(frozen=True)
class ProgressUpdate:
    """The arguments of a progress callback."""

    what: Message
    done: int
    total: int


# The last message is the error, or the finished folders with the main one last.
WorkerMessage = ProgressUpdate | list[Path] | Message
