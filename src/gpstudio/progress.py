"""How long work tells a terminal or a web page what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gpstudio.locales import Message, message

# (step, parts done, parts). A total of 0 marks a remark to keep in view, such as the inputs used.
Progress = Callable[[Message, int, int], None]


@dataclass(frozen=True)
class Reporter:
    callback: Progress | None
    words: str = "study.progress"  # where the catalogue words each step

    def count(self, step: str, done: int, total: int) -> None:
        if self.callback is not None:
            self.callback(message(f"{self.words}.{step}"), done, total)

    def remark(self, *remarks: Message) -> None:
        if self.callback is not None:
            for remark in remarks:
                self.callback(remark, 0, 0)

    @contextmanager
    def step(self, step: str) -> Iterator[None]:
        self.count(step, 0, 1)
        yield
        self.count(step, 1, 1)

    def gather(self, step: str, results: Iterator[Any], total: int) -> list[Any]:
        """The next `total` results."""
        gathered: list[Any] = []
        for done in range(total):
            self.count(step, done, total)
            gathered.append(next(results))
        if total:
            self.count(step, total, total)
        return gathered
