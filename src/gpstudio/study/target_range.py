"""The range that a regression's target is taken to have, and the cells that contradict a model."""

import math
from collections.abc import Callable

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import StudyOptions
from gpstudio.options.ranges import parse_range
from gpstudio.selection.target_checks import check_target, natural_range
from gpstudio.study.result import Flags, Floats, Sides

Range = tuple[float, float]  # ±inf where it is open
OPEN: Range = (-math.inf, math.inf)


def choose_range(
    y: Floats, censored: Sides | None, percent: bool, learned: Flags, options: StudyOptions
) -> Range:
    """One range for every fold: a fold's own rows might show a ceiling that others pass.

    `percent` says that the cells were percentages, which `y` holds as fractions of 1.
    """
    if options.target_range != "auto":
        low, high = parse_range(options.target_range)
        # The user may speak of the cells as they are shown (0:100), or as they are stored (0:1).
        largest = max((abs(end) for end in (low, high) if math.isfinite(end)), default=0.0)
        fits = low / 100 <= y.min() and y.max() <= high / 100
        shown = "%" in options.target_range or largest > 10 or (largest > 1 and fits)
        return (low / 100, high / 100) if percent and shown else (low, high)
    if not options.priors or options.likelihood not in ("auto", "gaussian"):
        return OPEN  # the textbook model has none, and another likelihood has its own
    own, sides = y[learned], None if censored is None else censored[learned]
    if not percent:
        return natural_range(own, options.target[0], sides)
    return (0.0, 1.0) if own.min() >= 0 and own.max() <= 1 else natural_range(own, None, sides)


def check_cells(
    y: Floats,
    censored: Sides | None,
    bounds: Range,
    options: StudyOptions,
    cell: Callable[[int], Message],
) -> None:
    """Refuse what the model would, before any fit and by the cell's place in the file."""
    given = OPEN if options.target_range == "auto" else bounds
    try:
        check_target(y, options.likelihood, given, censored)
    except GPStudioError as error:
        key, facts = error.message.key.removeprefix("model."), dict(error.message.values)
        if "row" in facts:
            facts["cell"] = cell(facts["row"])
        facts |= {"column": options.target[0], "range": options.target_range}
        raise GPStudioError(f"study.target.{key}", **facts) from None


def range_notes(bounds: Range, options: StudyOptions) -> tuple[Message, ...]:
    if options.target_range != "auto" or bounds == OPEN:
        return ()
    case = "between" if np.isfinite(bounds[1]) else "above"
    return (message(f"study.note.range-{case}", low=bounds[0], high=bounds[1]),)
