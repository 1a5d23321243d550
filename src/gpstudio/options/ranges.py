"""A range of values, as it is typed: `0:100`, `0:`, `:1` or `none`."""

import math
import re
import unicodedata

from gpstudio.errors import GPStudioError
from gpstudio.locales import message


def range_as_text(value: object) -> str:
    """Check a range, which Python and TOML may also give as a pair or as None."""
    if isinstance(value, list | tuple):
        value = ":".join("" if end is None else str(end) for end in value)
    text = unicodedata.normalize("NFKC", str(value)).strip().lower().replace("−", "-")
    if text != "auto":
        parse_range(text)
    return text


def parse_range(text: str) -> tuple[float, float]:
    """The two ends, with ±inf where the range is open."""
    ends = re.split(r"[:~]|(?<=[\d%])-", ":" if text == "none" else text)
    try:
        low, high = (
            float(end.strip(" %") or default)
            for end, default in zip(ends, (-math.inf, math.inf), strict=True)
        )
    except ValueError:
        low = high = math.nan
    if not low < high:
        rule = message("options.rule.range")
        raise GPStudioError("options.invalid", option="--target-range", value=text, rule=rule)
    return low, high
