"""A text file's encoding and separator."""

import codecs
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from gpstudio.errors import GPStudioError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$', re.MULTILINE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_FORMAT = re.compile(rb'\s*(<[!?]|<(html|table)|%PDF|\{\\rtf|\[?\s*\{\s*")', re.IGNORECASE)
_SAMPLE = 50_000  # bytes


@dataclass(frozen=True)
class Text:
    data: memoryview  # in UTF-8
    encoding: str  # of the file
    sep: str
    untouched: bool  # `data` is the file, byte for byte


def read_text(path: Path, encoding: str | None, sep: str | None) -> Text:
    saved = np.fromfile(path, np.uint8)  # three times as fast as read_bytes on a large file
    # Where the rest is plain ASCII, it tells nothing more, and decoding it would double the time.
    telling = (saved if saved[_SAMPLE:].max(initial=0) > 127 else saved[:_SAMPLE]).tobytes()
    encoding = encoding or _encoding(telling, path)
    try:
        encoding = codecs.lookup(encoding).name
        data = original = saved.data
        if encoding == "utf-8":
            telling.decode()
        else:
            data = memoryview(str(data, encoding).encode())
    except (LookupError, UnicodeError) as error:
        raise GPStudioError("tables.file.encoding", file=path.name, encoding=encoding) from error
    start = bytes(data[:_SAMPLE]).removeprefix(codecs.BOM_UTF8)
    if len(_CONTROL.findall(start)) > 2 + len(start) / 100 or _OTHER_FORMAT.match(start):
        raise GPStudioError("tables.file.not-text", file=path.name)
    sample = start.decode("utf-8", "ignore").replace("\0", "")
    sep = _separator(sample, sep, spaces=path.suffix.lower() != ".csv")
    data = _without_debris(data, sep)
    return Text(data, encoding, sep, untouched=data is original)


def _encoding(data: bytes, path: Path) -> str:
    # A table is mostly digits, so how odd its few letters look is no ground to refuse it.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Valid UTF-8 is hardly ever anything else, bar UTF-16 with a NUL for every second byte.
    if any("utf_8" in m.could_be_from_charset for m in matches) and data.count(0, 0, 100) < 4:
        return "utf_8"
    if (best := matches.best()) is None:
        raise GPStudioError("tables.file.not-text", file=path.name)
    return best.encoding


def _separator(sample: str, given: str | None, *, spaces: bool) -> str:
    if given is None and (hint := _EXCEL_HINT.match(sample)):
        given = hint[1]
    if given is not None:
        sep = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
            raise GPStudioError("tables.option.sep", sep=given)
        return sep
    import clevercsv  # a tenth of a second that readers of workbooks need not wait

    filled = filter(None, (line.rstrip(",; ") for line in sample.splitlines()))
    lines = "\n".join(islice(filled, 60))
    dialect = clevercsv.Detector().detect(lines, delimiters=list(",;\t|" + " " * spaces))
    return (dialect and dialect.delimiter) or ","


def _without_debris(data: memoryview, sep: str) -> memoryview:
    """Drop NULs, and what a spreadsheet adds to each line when it takes the wrong separator."""
    if np.frombuffer(data, np.uint8).min(initial=1) == 0 or bytes(data[-1:]) == b"\x1a":
        data = memoryview(bytes(data).replace(b"\0", b"").rstrip(b"\x1a"))
    other = b";" if sep == "," else b","
    if re.search(other + rb"[\r\n]", data[:_SAMPLE]):
        lines = [line.rstrip(other) for line in bytes(data).splitlines()]
        data = memoryview(b"\n".join([*lines, b""]))
    return data
