"""The automatic choice: a list of moves, each kept if it earns its place."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from gpstudio.engine import terms
from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.pairs import Rows
from gpstudio.engine.sites import Starts
from gpstudio.gp.data import Data
from gpstudio.gp.inference.base import Inference
from gpstudio.gp.kernel import Named
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.process import GP, FittedGP
from gpstudio.gp.summary import Candidate, Structure
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.kernels import Priors
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.preparation import TrainingRows
from gpstudio.selection.thresholds import ARD_COLUMNS


@dataclass(frozen=True)
class Spec:
    """A candidate model, before it is fitted."""

    structure: Structure
    data: Data
    priors: Priors
    noise: NoiseModel = field(default_factory=NoiseModel)
    start: Named = field(default_factory=dict)  # empty for a fresh start
    sites: Starts = None

    def changed(self, **structure: Any) -> "Spec":
        sites = None if {"transform", "likelihood"} & set(structure) else self.sites
        return replace(self, structure=replace(self.structure, **structure), sites=sites)

    def with_priors(self, **priors: Any) -> "Spec":
        return replace(self, priors=replace(self.priors, **priors))

    def on(self, data: Data) -> "Spec":
        """The same model for other rows."""
        return replace(self, data=data, sites=None)


@dataclass(frozen=True)
class Fit(ABC):
    """A fitted candidate, and how it predicts rows that are left out."""

    spec: Spec  # it starts where this fit ended
    gp: FittedGP
    picking: float = 0.0  # the log of the number of ways to pick its screened columns

    @property
    def structure(self) -> Structure:
        return self.spec.structure

    @property
    @abstractmethod
    def scores(self) -> dict[str, float]:
        """For the table of candidates, the main one first. Lower is better."""

    @property
    @abstractmethod
    def standard_residuals(self) -> Matrix:
        """(measurements, latent functions), with none so large as to outweigh the rest."""

    @property
    @abstractmethod
    def latent_targets(self) -> Matrix:
        """(measurements, latent functions): what they were fitted to, roughly."""

    @abstractmethod
    def advantage(self, holder: Self) -> float:
        """Above zero if it should replace that fit, in units of log likelihood."""

    def stretch(self, inputs: Inputs) -> Vector:
        """Each group's (standard deviation / length scale)², under the main kernel."""
        kernel, X = self.gp.kernel, self.gp.data.X
        main = next(t for t in terms.leaves(kernel.term) if isinstance(t, terms.Stationary))
        scaled = Rows(X[:: 1 + len(X) // 20_000], kernel.theta).transformed(main.transform)
        return np.bincount(inputs.groups, scaled.var(axis=0))


AnyFit = TypeVar("AnyFit", bound=Fit)


@dataclass(frozen=True)
class Task(ABC, Generic[AnyFit]):
    """What every candidate shares, and all that regression and classification do differently."""

    options: ModelOptions
    rows: TrainingRows
    inference: Inference
    data: Data  # all of it, though a candidate may see a sample

    @property
    def inputs(self) -> Inputs:
        return self.rows.inputs

    @abstractmethod
    def gp(self, spec: Spec) -> GP: ...

    @abstractmethod
    def fresh_starts(self, spec: Spec, gp: GP) -> tuple[list[Named], Data]:
        """Where a fit might start, and the rows on which to choose."""

    @abstractmethod
    def assess(self, spec: Spec, gp: FittedGP, picking: float) -> AnyFit: ...

    def fit(self, spec: Spec, tolerance: float, restarts: bool = False, steps: int = 200) -> AnyFit:
        gp, optimizer = (
            self.gp(spec),
            self.options.optimizer_with(tolerance, restarts).loosened(0, steps),
        )
        starts, rows = [spec.start], spec.data
        if not spec.start and optimizer.method is not None:
            starts, rows = self.fresh_starts(spec, gp)
        thetas = [gp.kernel.starting_from(start).theta for start in starts]
        gp = gp.best_start(rows, thetas) if len(thetas) > 1 else gp.starting_at(thetas[0])
        # Calibration will need leave-one-out, which costs least while the factor is at hand.
        left_out = self.options.automatic or (
            spec.priors.enabled and self.inference.name == "exact"
        )
        fitted = gp.fit(spec.data, optimizer, spec.sites, left_out)
        picking = math.log(math.comb(len(self.inputs.names), len(spec.structure.screened)))
        learned = replace(spec, start=fitted.kernel.named, sites=fitted.sites)
        return self.assess(learned, fitted, picking)


class Search(Generic[AnyFit]):
    def __init__(self, task: Task[AnyFit], first: Spec, tolerance: float, restarts: bool) -> None:
        self.task, self.tolerance, self.steps = task, tolerance, 200
        self.best = task.fit(first, tolerance, restarts)
        self.tried, self.winners = [self.best], [self.best]
        self._merits, self._merit = [0.0], 0.0  # summed advantages: of each, and of the best

    @property
    def inputs(self) -> Inputs:
        """As the best fit groups them."""
        return self.task.inputs.screened(self.best.structure.screened)

    @property
    def per_column(self) -> bool:
        """Whether a move can afford a parameter for each of those."""
        return len(self.inputs.names) <= ARD_COLUMNS

    def run(self, moves: "Iterable[Callable[[Search[AnyFit]], object]]") -> None:
        for move in moves:
            move(self)

    def fit(self, spec: Spec) -> AnyFit:
        return self.task.fit(spec, self.tolerance, steps=self.steps)

    def attempt(self, spec: Spec, tolerance: float | None = None) -> bool:
        try:
            return self.challenge(self.task.fit(spec, tolerance or self.tolerance))
        except np.linalg.LinAlgError:
            return False

    def change(self, **structure: Any) -> bool:
        return self.attempt(self.best.spec.changed(**structure))

    def challenge(self, candidate: AnyFit, advantage: float | None = None) -> bool:
        """A move that has its own test gives the `advantage`."""
        advantage = candidate.advantage(self.best) if advantage is None else advantage
        self.tried.append(candidate)
        self._merits.append(self._merit + advantage)
        if won := advantage > 0:
            self.best, self._merit = candidate, self._merits[-1]
            self.winners.append(candidate)
        return won

    def refit(self, spec: Spec, tolerance: float | None = None, restarts: bool = False) -> None:
        """Replace the best with no contest."""
        self.best = self.task.fit(spec, tolerance or self.tolerance, restarts, self.steps)
        self.tried.append(self.best)
        self._merits.append(self._merit)

    def _ranked(self) -> list[tuple[AnyFit, float]]:
        """Best first, with how far each fell short. A later fit wins a tie."""
        pairs = zip(self.tried[::-1], self._merit - np.array(self._merits[::-1]), strict=True)
        return sorted(pairs, key=lambda pair: (pair[0] is not self.best, pair[1]))

    def candidates(self) -> tuple[Candidate, ...]:
        """In the order tried. A structure that was tried twice is listed by its better showing."""
        listed = dict.fromkeys(each.structure for each in self.tried) | {
            each.structure: Candidate(
                each.structure,
                len(each.gp.data),
                {"shortfall": float(shortfall), **each.scores},
                each is self.best,
            )
            for each, shortfall in self._ranked()[::-1]
        }
        return tuple(filter(None, listed.values()))

    def stretch(self) -> Vector | None:
        """For the relevance: from the best fit that has one length scale per column and no more."""
        if len(self.task.inputs.names) == 1:
            return np.ones(1)

        def rank(fit: AnyFit) -> tuple[bool, bool, float]:
            other_rows = fit.structure.robust != self.best.structure.robust
            return fit is not self.best, other_rows, next(iter(fit.scores.values()))

        plain = [each for each in self.tried if each.structure.plain_ard]
        if len(plain) > 1:  # scores take time, and a named kernel needs none
            plain.sort(key=rank)
        return plain[0].stretch(self.task.inputs) if plain else None
