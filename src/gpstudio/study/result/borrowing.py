"""What a study offered its model beside the target. `ModelSummary.joint` says what it took."""

from dataclasses import dataclass

from gpstudio.locales import Message, message
from gpstudio.study.result.basics import Sampling


@dataclass(frozen=True)
class Quantity:
    """Another column, or the target at a cheaper level."""

    name: str  # as the model knows it
    column: str
    level: str | None = None

    @property
    def title(self) -> Message:
        key = "column" if self.level is None else "level"
        return message(f"related.quantity.{key}", column=self.column, level=self.level)


@dataclass(frozen=True)
class Overlap:
    """A quantity beside the target, at the training rows' inputs where both are known."""

    quantity: Quantity
    rows: int
    correlation: float | None  # Pearson's, if there are enough rows


@dataclass(frozen=True)
class Pairing:
    """How many held-out rows had a cheaper result at the same inputs among the fit's rows."""

    paired: int
    rows: int


@dataclass(frozen=True)
class GivenMeasured:
    """The test rows that have a related value, predicted without those values and with them."""

    rows: int
    rmse_without: float
    rmse: float
    coverage: float


@dataclass(frozen=True)
class Borrowing:
    overlaps: tuple[Overlap, ...]
    in_folds: bool  # whether the folds could borrow too; they cannot where the model does not
    apart: Sampling  # of the related rows at inputs of their own, those that the folds had
    test_pairing: Pairing | None = None  # with cheaper levels, as is the next
    cv_pairing: Pairing | None = None
    given_measured: GivenMeasured | None = None

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return tuple(each.quantity for each in self.overlaps)
