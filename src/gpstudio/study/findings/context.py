"""The input of a check, and the constructor of its findings."""

from dataclasses import dataclass
from typing import Any

from gpstudio.locales import Message
from gpstudio.study.dataset import PreparedData
from gpstudio.study.result import Finding, Predictions, Severity, StudyResult
from gpstudio.study.task import Task

LISTED = 8  # names in one sentence


@dataclass(frozen=True)
class CheckContext:
    result: StudyResult  # complete but for its findings
    task: Task
    held_out: Predictions  # the test rows and the out-of-fold ones, each once
    prepared: PreparedData


def finding(
    code: str,
    severity: Severity,
    facts: dict[str, Any],
    *,
    case: str = "",
    words: dict[str, Any] | None = None,
) -> Finding:
    """`words` holds what the sentence needs beyond, or in place of, the plain facts."""
    key = f"findings.{code}.{case}" if case else f"findings.{code}"
    said, remedy = (sentence(f"{key}.{p}", facts | (words or {})) for p in ("message", "remedy"))
    return Finding(code, severity, said, remedy, facts)


def sentence(key: str, values: dict[str, Any]) -> Message:
    return Message(key, {n: _Typeset(v) if isinstance(v, float) else v for n, v in values.items()})


class _Typeset(float):
    """A number with a true minus sign, like the others in a report."""

    def __format__(self, spec: str) -> str:
        return super().__format__(spec).replace("-", "−")
