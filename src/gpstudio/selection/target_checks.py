"""Which values a regression's target can take."""

import re
from numbers import Real
from typing import Any

import numpy as np

from gpstudio import registry
from gpstudio.engine.arrays import Array, Vector
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import require
from gpstudio.gp.target import UNBOUNDED, Bounds
from gpstudio.selection import thresholds

_PERCENT = re.compile(r"[%％]|percent|(?<![a-z])pct(?![a-z])|百分")
_SHARE = re.compile(
    r"conversion|selectivity|purity|recovery|fraction|proportion|probability|viability"
    r"|yield(?!.?(?:str|point|load|force))|(?:转化|收|产|去除|降解|存活|合格)率|选择性|纯度|占比"
)
_OTHER_UNIT = re.compile(r"[(（\[](?!-|1[)）\]])")


def natural_range(y: Vector, name: object = None, censored: Any = None) -> Bounds:
    """The range that the target's name or values show it to have, with ±inf where it is open.

    Percents and shares have both ends. Counts, and values with a lower detection limit, are not
    negative. Values that pile up against 0, 1 or 100 stay on their side of it.
    """
    text, span = "" if name is None else str(name).lower(), float(np.ptp(y))
    if y.min() < 0 or not span:
        return UNBOUNDED
    sides = np.full(len(y), 0 if censored is None else censored)
    most = np.where(sides > 0, np.nextafter(y, np.inf), y).max()
    if most <= 100 and _PERCENT.search(text):
        return 0.0, 100.0
    ceiling, exact = 1.0 if most <= 1 else 100.0, y[sides == 0]
    if most <= 100 and _SHARE.search(text) and not _OTHER_UNIT.search(text):
        return 0.0, ceiling
    rescaled = ceiling == 1 and np.sum(y == 0) == np.sum(y == 1) == 1  # by its own extremes
    # Values crowd below an upper limit too, and the truth goes on beyond it.
    free_above = most > 100 or rescaled or sides.max() > 0
    if not free_above and _piles_up((ceiling - exact) / span, thresholds.CEILING_SHARE):
        return 0.0, ceiling
    counts = bool((y == np.round(y)).all()) and y.min() <= thresholds.COUNT_REACH * span
    floor = counts or sides.min() < 0 or _piles_up(exact / span, thresholds.FLOOR_SHARE)
    return (0.0, np.inf) if floor else UNBOUNDED


def _piles_up(gaps: Vector, least_share: float) -> bool:
    """`gaps` are the distances from an end, as shares of the values' range."""
    near = np.sum(gaps <= thresholds.NEAR_AN_END)
    touches = gaps.min(initial=np.inf) <= thresholds.TOUCHES_AN_END
    return bool(np.sum(gaps == 0) > 1 or (touches and near >= max(3, least_share * len(gaps))))


def read_range(target_range: Any) -> Bounds | None:
    """None for "auto"."""
    if isinstance(target_range, str) and target_range == "auto":
        return None
    ends = (None, None) if target_range is None else target_range
    pair = isinstance(ends, tuple | list | np.ndarray) and len(ends) == 2
    if pair and all(isinstance(end, Real | None) for end in ends):
        low, high = (
            limit if end is None else float(end) for end, limit in zip(ends, UNBOUNDED, strict=True)
        )
        if low < high:
            return low, high
    allowed = "'auto', None, (low, high), (low, None), (None, high)"
    raise GPStudioError(
        "model.bad-argument", name="target_range", value=repr(target_range), allowed=allowed
    )


def read_censored(censored: Any, shape: tuple[int, ...]) -> Array:
    """−1, 0 or +1 for each target value."""
    sides = np.zeros(shape) if censored is None else np.asarray(censored)
    # True would not say on which side the truth lies.
    valid = sides.dtype.kind in "iuf" and bool(np.isin(sides, (-1, 0, 1)).all())
    require(valid, "censored", np.unique(sides.astype(str))[:5].tolist(), "-1, 0, 1")
    if sides.size != np.prod(shape) or len(sides) != shape[0]:
        raise GPStudioError("model.censored-shape", shape=str(sides.shape), expected=str(shape))
    return sides.reshape(shape).astype(np.int8)


def check_target(y: Vector, likelihood: str, target_range: Any, censored: Any = None) -> None:
    """Refuse values that the likelihood or the range rules out, and name the first."""
    low, high = read_range(target_range) or UNBOUNDED
    _refuse_any((y < low) | (y > high), y, "model.outside-range", low=low, high=high)
    if likelihood not in ("auto", "gaussian"):
        key = "model.not-a-count" if likelihood == "count" else "model.not-admitted"
        _refuse_any(~registry.lookup(likelihood)().admits(y), y, key, likelihood=likelihood)
        if np.any(censored):
            raise GPStudioError("model.needs-gaussian", name="censored", likelihood=likelihood)
    if censored is not None and np.all(censored) and (np.ptp(censored) == 0 or np.ptp(y) == 0):
        raise GPStudioError("model.all-censored")


def _refuse_any(wrong: Vector, y: Vector, key: str, **values: object) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise GPStudioError(key, row=row, value=float(y[row]), count=int(wrong.sum()), **values)
