"""What the user sees: sentences in their language, and progress bars."""

import io
import locale
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from gpstudio.locales import Language, Message, text
from gpstudio.progress import Progress

# A cell may hold escape codes, which a terminal would obey.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def system_language() -> Language:
    named = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of these, and calls the language "Chinese (Simplified)_China".
    name = next(filter(None, named), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def harmless(value: object) -> str:
    return _CONTROLS.sub(" ", str(value))


class Terminal:
    """Errors go to standard error, and all else to standard output."""

    def __init__(self, language: Language) -> None:
        self.language = language
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # On Windows a redirected stream has the system's code page, which may lack Chinese.
                encoding = None if stream.isatty() else "utf-8"
                stream.reconfigure(encoding=encoding, errors="backslashreplace")
        self.console = Console(markup=False, highlight=False, emoji=False)
        self._errors = Console(markup=False, highlight=False, emoji=False, stderr=True)

    def text(self, key: str, /, **values: object) -> str:
        return text(self.language, key, **values)

    def write(self, line: str, style: str | None = None) -> None:
        # The terminal wraps long lines itself, so a path can be copied in one piece.
        self.console.print(harmless(line), style=style, soft_wrap=True)

    def say(self, sentence: Message, style: str | None = None) -> None:
        self.write(sentence.render(self.language), style)

    def fail(self, reason: Message) -> None:
        line = harmless(self.text("cli.error", reason=reason))
        self._errors.print(line, style="red", soft_wrap=True)

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """One bar for the step in hand, below the remarks so far. A log file gets no bar."""
        from rich import progress  # not needed by --help

        bar = progress.Progress(
            progress.SpinnerColumn("line"),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=self.console,
            transient=True,
            disable=not self.console.is_terminal,
        )
        shown: dict[str, progress.TaskID] = {}

        def show(step: Message, done: int, total: int) -> None:
            if not total:
                self.say(step)
                return
            if step.key not in shown:
                for key in list(shown):
                    bar.remove_task(shown.pop(key))
                # A step in one piece has no fraction to show, so its bar pulses.
                length = total if total > 1 else None
                shown[step.key] = bar.add_task(step.render(self.language), total=length)
            bar.update(shown[step.key], completed=done)

        with bar:
            yield show
