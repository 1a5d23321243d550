"""What the web page shows of a result, kept in its folder as plain, finished text.

This module loads no numerical library, so that the page can list its results at once.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from gpstudio.locales import Language

PAGE_DATA_FOLDER = "page_data"


@dataclass(frozen=True)
class Verdict:
    topic: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Picture:
    file: str
    caption: str
    note: str
    inches: float  # its width, as printed


@dataclass(frozen=True)
class TextTable:
    caption: str
    headers: tuple[str, ...]
    aligns: tuple[Literal["left", "center", "right"], ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""


@dataclass(frozen=True)
class PageData:
    kind: Literal["study", "targets", "evaluation", "suggestions", "predictions"]
    title: str
    source: str  # the name of the file that was read
    workbook: str  # the name of the main file in the folder
    scores: tuple[tuple[str, str], ...] = ()  # the leading metrics: (name, value)
    verdicts: tuple[Verdict, ...] = ()
    pictures: tuple[Picture, ...] = ()
    tables: tuple[TextTable, ...] = ()
    target_range: tuple[float, float] | None = None  # of a numeric target, as measured
    written_in: Language | None = None  # the language of the folder's figures and files

    def write(self, folder: Path, language: Language) -> None:
        (folder / PAGE_DATA_FOLDER).mkdir(exist_ok=True)
        content = json.dumps(asdict(self))
        (folder / PAGE_DATA_FOLDER / f"{language}.json").write_text(content, encoding="utf-8")
