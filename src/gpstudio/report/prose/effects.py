"""An effect curve in words: which way an input acts, where it peaks, and by how much."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpstudio.report.formatting import number
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.tables.explanations import input_value, outcome_in_words
from gpstudio.report.translation import Translator
from gpstudio.study.result import Effect, Floats

_TURN = 0.1  # of a curve's range: a smaller reversal is not worth a word
_BULK = 0.8  # of a rise or fall


def is_clear(effect: Effect) -> bool:
    """Whether some curve moves by more than the model's doubt about it."""
    doubt = np.median(effect.upper - effect.lower, axis=0) / 2
    return bool((np.ptp(effect.mean, axis=0) > doubt).any())


def shape(curve: Floats) -> tuple[str, int]:
    """The curve's shape, and the place of its turn or of the bend in it."""
    top, bottom, least = int(curve.argmax()), int(curve.argmin()), _TURN * np.ptp(curve)
    if _reversal(curve) <= least or _reversal(-curve) <= least:
        way = "rises" if curve[-1] > curve[0] else "falls"
        done = (curve - curve[0]) / (curve[-1] - curve[0] or 1.0)
        reached, begun = int(np.argmax(done >= _BULK)), int(np.argmax(done > 1 - _BULK)) - 1
        if len(curve) > 5 and reached < len(curve) / 2:
            return f"{way}-early", reached
        return (f"{way}-late", begun) if len(curve) > 5 and begun > len(curve) / 2 else (way, 0)
    for name, turned, place in (("peak", curve, top), ("trough", -curve, bottom)):
        if max(_reversal(turned[: place + 1]), _reversal(-turned[place:])) <= least:
            return name, place
    return "uneven", 0


def _reversal(curve: Floats) -> float:
    """The deepest fall in a curve that should rise."""
    return float((np.maximum.accumulate(curve) - curve).max())


def grid_value(grid: NDArray[Any], place: Any, column: str, say: Translator) -> str:
    """A place on a grid, with no more digits than the grid resolves."""
    value = grid[place]
    if grid.dtype.kind == "f" and len(grid) > 5:
        value = round(float(value), 1 - int(np.floor(np.log10(np.ptp(grid) / 3))))
    return input_value(value, column, say)


def effect_sentence(draft: Draft, effect: Effect) -> Sentence:
    """With several classes, it speaks of the one whose probability moves most."""
    say, output = draft.say, int(np.ptp(effect.mean, axis=0).argmax())
    curve = effect.mean[:, output]
    kind, turn = ("category", 0) if effect.kind == "category" else shape(curve)
    places: dict[str, Any] = {
        "start": 0,
        "end": -1,
        "turn": turn,
        "top": curve.argmax(),
        "bottom": curve.argmin(),
    }
    # Three digits of the curve's range, so that the ends of a slight effect still differ.
    digits = 2 - int(np.floor(np.log10(np.ptp(curve) or 1.0)))
    digits = min(digits, 2) if draft.result.data.classes else digits
    rounded = curve.round(digits)
    moved = (
        abs(rounded[-1] - rounded[0]) if kind.startswith(("rises", "falls")) else np.ptp(rounded)
    )

    def shown(value: float) -> str:
        return (
            f"{value:z.{max(digits, 0)}f}".replace("-", "−") if abs(digits) < 7 else number(value)
        )

    return draft(
        f"effect.{kind}",
        name=say.stem(effect.column),
        outcome=outcome_in_words(draft.result, [effect.labels[output]], say),
        change=say.change(shown(moved)),
        **{
            f"x_{k}": grid_value(effect.grid, place, effect.column, say)
            for k, place in places.items()
        },
        **{f"y_{k}": say.amount(shown(rounded[place])) for k, place in places.items()},
    )
