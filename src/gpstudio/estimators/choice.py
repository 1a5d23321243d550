"""The outcome of the automatic choice, for either task."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from gpstudio.engine.arrays import Vector
from gpstudio.estimators.blueprint import Inputs
from gpstudio.estimators.summary import Candidate, Structure


class Fitted(Protocol):
    @property
    def structure(self) -> Structure: ...

    @property
    def stretch(self) -> Vector:
        """See `description.squared_stretch`."""


AnyFit = TypeVar("AnyFit", bound=Fitted)


@dataclass(frozen=True)
class Choice(Generic[AnyFit]):
    fit: AnyFit
    candidates: tuple[Candidate, ...] = ()
    plain_ard: AnyFit | None = None  # the best with one length scale per column and no more

    def stretch(self, inputs: Inputs) -> Vector | None:
        """What the relevance comes from, or None if no fit has a length scale per column."""
        if len(inputs.names) == 1:
            return np.ones(1)
        source = self.fit if self.fit.structure.plain_ard else self.plain_ard
        return None if source is None else source.stretch
