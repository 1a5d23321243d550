"""The results folder, which holds uploads and results.

An address holds only a key. A key is looked up in a listing, or is letters and digits alone, so no
request can name a file elsewhere.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path, PureWindowsPath
from threading import Lock
from typing import Any

from pydantic import TypeAdapter

from gpstudio.atomic_write import atomic_file, publish
from gpstudio.locales import Language
from gpstudio.report.page_data import PAGE_DATA_FOLDER, PageData

INPUTS = "repro_inputs"
REQUEST = "page_request.json"  # what the page adds to a folder's results.json

_STATES = ".page_settings"
_PAGE_DATA = TypeAdapter(PageData)
_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f\x7f\ud800-\udfff]')
_DEVICE = re.compile(r"(?=(CON|PRN|AUX|NUL|COM\d|LPT\d) *(\.|$))", re.IGNORECASE)
_LONGEST_STEM = 60
_PUBLISHING = Lock()


def safe_name(name: str) -> str:
    """The last part of a name from a browser, changed as little as lets Windows store it."""
    last = PureWindowsPath(_FORBIDDEN.sub("_", name))
    short = (last.stem[:_LONGEST_STEM] + last.suffix[:10]).strip(" .") or "_"
    return "_" + short if _DEVICE.match(short) else short


@dataclass(frozen=True)
class Result:
    key: str
    folder: Path
    created: datetime

    def page_data(self, language: Language) -> PageData | None:
        """In this language, or else the one that the command line wrote. None if it is damaged."""
        try:
            files = sorted((self.folder / PAGE_DATA_FOLDER).glob("*.json"))
            best = max(files, key=lambda file: file.stem == language)
            return _PAGE_DATA.validate_json(best.read_bytes())
        except (OSError, ValueError):
            return None

    def files(self) -> dict[str, Path]:
        """By their names within the folder. A link could lead out of it."""
        inside = self.folder.resolve()
        return {
            path.relative_to(self.folder).as_posix(): path
            for path in sorted(self.folder.rglob("*"))
            if path.is_file() and path.resolve().is_relative_to(inside)
        }

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for name in ("results.json", REQUEST):
            with suppress(OSError, ValueError):
                record |= json.loads((self.folder / name).read_bytes())
        return record

    def source(self) -> tuple[Path | None, dict[str, Any]]:
        """The copy of the table that this was made from, and the options used."""
        copies, record = {path.parent: path for path in self.files().values()}, self.record()
        options, inputs = record.get("options"), self.folder / INPUTS
        if targets := record.get("targets"):  # a joint report holds each target's study
            options = next(iter(targets.values()))["options"] | {"target": [*targets]}
            for field in ("exclude", "related"):
                options[field] = [n for n in options.get(field, ()) if n not in targets]
            inputs = next((each for each in copies if each.name == INPUTS), inputs)
        if options is None:
            return None, {}
        if "test_file" in options:
            options["test_file"] = str(copies.get(inputs / "test", ""))
        return copies.get(inputs), options


@dataclass(frozen=True)
class Store:
    root: Path

    def save_upload(self, name: str, content: bytes) -> Path:
        """Store an upload in a folder named by its hash, so that none ever replaces another."""
        name = safe_name(name)
        for attempt in count():
            path = self.root / "uploads" / _key(f"{attempt}/{name}/".encode(), content) / name
            if not path.exists():
                with atomic_file(path) as draft:
                    draft.write_bytes(content)
            if path.read_bytes() == content:  # or the stored copy was edited since
                break
        return path

    def upload(self, key: str) -> Path | None:
        # Other programs add files, as Excel does beside an open workbook. The oldest is ours.
        files = (path for path in self.root.glob("uploads/*/*") if path.parent.name == key)
        return min(filter(Path.is_file, files), key=os.path.getmtime, default=None)

    def save_state(self, key: str, state: dict[str, Any]) -> None:
        (self.root / _STATES).mkdir(parents=True, exist_ok=True)
        (self.root / _STATES / f"{key}.json").write_text(json.dumps(state), encoding="utf-8")

    def load_state(self, key: str) -> dict[str, Any]:
        """What was entered on a page. Empty for a key that has none."""
        with suppress(OSError, ValueError):
            if key.isalnum():
                return dict(json.loads((self.root / _STATES / f"{key}.json").read_bytes()))
        return {}

    def results(self) -> list[Result]:
        """Newest first. The command line files a study of several targets under y_<target>."""
        marks = [
            *self.root.glob(f"*/{PAGE_DATA_FOLDER}"),
            *self.root.glob(f"y_*/*/{PAGE_DATA_FOLDER}"),
        ]
        found = (self.result_in(m.parent) for m in marks if not m.parent.name.startswith("."))
        return sorted(found, key=lambda result: result.created, reverse=True)

    def result_in(self, folder: Path) -> Result:
        key = _key(bytes(folder.relative_to(self.root)))
        created = datetime.fromtimestamp((folder / PAGE_DATA_FOLDER).stat().st_mtime)
        return Result(key, folder, created)

    def result(self, key: str) -> Result | None:
        return next((result for result in self.results() if result.key == key), None)

    def publish(self, *drafts: Path) -> Result:
        """Move finished folders in, under names that nothing has. The last links to the others."""
        *others, draft = drafts
        if members := [self.publish(each).key for each in others]:
            (draft / REQUEST).write_text(json.dumps({"members": members}), encoding="utf-8")
        names = (draft.name + (f"_{n}" if n > 1 else "") for n in count(1))
        with _PUBLISHING:
            free = next(self.root / name for name in names if not (self.root / name).exists())
            publish(draft, free)
        return self.result_in(free)


def _key(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]
