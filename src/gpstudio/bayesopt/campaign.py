"""A problem together with the models of its results."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpstudio.bayesopt.failures import FailureModel
from gpstudio.bayesopt.hypervolume import dominated, reference_point
from gpstudio.bayesopt.objectives import Limit, Normals, Objective, Values, WeightedSum
from gpstudio.bayesopt.problem import Problem
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.bayesopt.surrogate import Surrogate
from gpstudio.bayesopt.surrogate_fit import FEWEST_ROWS, fit_surrogate
from gpstudio.engine.arrays import Array, Indices, Mask, Matrix, Vector

_AS_RUN = 0.03  # of an input's span: a run this near the design space counts as within it
_MOST_BASELINE = 48  # for each objective
_BASELINE_DRAWS = 64


@dataclass(frozen=True, eq=False)
class Campaign:
    problem: Problem
    surrogates: dict[str, Surrogate]  # of the results that have enough rows
    failures: FailureModel | None

    @classmethod
    def fit(cls, problem: Problem) -> "Campaign":
        signs = {goal.column: goal.sign for goal in problem.goals}
        ready = [name for name in problem.results if problem.frame[name].count() >= FEWEST_ROWS]
        surrogates = {name: fit_surrogate(problem, name, signs.get(name, 0.0)) for name in ready}
        return cls(problem, surrogates, FailureModel.fit(problem))

    @property
    def space(self) -> DesignSpace:
        return self.problem.space

    @property
    def is_ready(self) -> bool:
        """Whether every target has a model."""
        return all(name in self.surrogates for name in self.problem.targets)

    @cached_property
    def objectives(self) -> list[Objective]:
        """None when exploring. A constant target can only be explored."""
        goals = [goal for goal in self.problem.goals if goal.kind != "explore" and self.is_ready]
        goals = [goal for goal in goals if np.ptp(self.surrogates[goal.column].y)]
        if len(goals) == 1 and goals[0].kind == "range":  # its middle is the surest way to be in it
            middle = (goals[0].low + goals[0].high) / 2
            goals = [replace(goals[0], kind="value", low=middle, high=middle)]
        return [Objective(self.surrogates[goal.column], goal) for goal in goals]

    @cached_property
    def criteria(self) -> list[Objective] | list[WeightedSum]:
        """What is maximised: the objectives, or their sum if they have weights."""
        weighted = len(self.objectives) > 1 and self.objectives[0].goal.weight is not None
        return [WeightedSum(self.objectives)] if weighted else self.objectives

    @property
    def is_pareto(self) -> bool:
        return len(self.criteria) > 1

    @cached_property
    def limits(self) -> list[Limit]:
        limits = self.problem.limits.items()
        return [Limit(self.surrogates[n], *edges) for n, edges in limits if n in self.surrogates]

    def doubt_in_search(self, name: str) -> float:
        """A limit keeps its model's doubt in full, so that its chance stays true."""
        return 1.0 if name in self.problem.limits else self.surrogates[name].doubt_in_search

    def normals(self, points: Matrix) -> Normals:
        return {name: surrogate.normal(points) for name, surrogate in self.surrogates.items()}

    def merits(self, values: Values) -> Array:
        """With the criteria along a last axis."""
        return np.stack([each.merit(values) for each in self.criteria], axis=-1)

    def user_merits(self, values: Values) -> Array:
        return np.stack([each.user_merit(values) for each in self.criteria], axis=-1)

    def met(self, values: Values) -> Mask:
        met = np.ones(np.shape(next(iter(values.values()))), dtype=bool)
        for limit in self.limits:
            met &= limit.met(values)
        return met

    def log_chance_of_limits(self, points: Matrix) -> Vector:
        total = np.zeros(len(points))
        for limit in self.limits:
            total += limit.log_chance({limit.surrogate.name: limit.surrogate.normal(points)})
        return total

    def caution(self, points: Matrix, level: int = 0) -> Vector:
        """What the risk of failure adds to a logarithmic score."""
        failures = self.failures
        return np.zeros(len(points)) if failures is None else failures.caution(points, level)

    def near(self, space: DesignSpace, among: Mask) -> Indices:
        """Those of some rows that lie in a space, give or take the slips of a real run."""
        points = self.problem.points
        rows = np.flatnonzero(among & np.isfinite(points).all(axis=1))
        repaired, valid = space.repair(points[rows])
        slack = _AS_RUN * np.ptp(np.vstack([points[rows], space.low, space.high]), axis=0)
        slack[space.categories] = 0.0
        return np.asarray(rows[valid & (np.abs(repaired - points[rows]) <= slack).all(axis=1)])

    @cached_property
    def allowed_rows(self) -> Indices:
        """The measured rows that the bounds and the rules allow, on the steps or not."""
        return self.near(self.space.without_steps, self.problem.measured)

    @cached_property
    def baseline(self) -> Matrix:
        """The settings that a run at level 0 has to beat."""
        return self._contenders(self.problem.measured)

    @cached_property
    def leads(self) -> Matrix:
        """The same for a run at another level: it has to find more than any level has found."""
        return self._contenders(self.problem.measured | self.problem.informing)

    def _contenders(self, rows: Mask) -> Matrix:
        """The allowed settings of these rows that may well be the best, likeliest first.

        A better one that the rules exclude would make every allowed setting look hopeless.
        """
        points = np.unique(self.problem.points[self.near(self.space, rows)], axis=0)
        if not len(points):
            return points
        normals, rng = self.normals(points), np.random.default_rng(0)
        draws = {
            name: mean[:, None] + std[:, None] * rng.standard_normal(_BASELINE_DRAWS)
            for name, (mean, std) in normals.items()
        }
        merits, chance = self.merits(draws), np.exp(self.log_chance_of_limits(points))
        assured = merits.min(axis=1)[chance > 0.99]
        contends = ~dominated(merits.max(axis=1) + 1e-9, assured) & (chance >= 0.005 * chance.max())
        points, expected, chance = points[contends], merits.mean(axis=1)[contends], chance[contends]
        beaten_by = (expected[:, None] < expected).all(axis=2).sum(axis=1)
        order = np.lexsort((beaten_by, chance < 0.1))
        return np.asarray(points[order[: _MOST_BASELINE * len(self.criteria)]])

    @cached_property
    def fitted_merits(self) -> Matrix:
        """The models' view of every measured row."""
        normals = self.normals(self.problem.points[self.problem.measured])
        return self.merits({name: mean for name, (mean, _) in normals.items()})

    @property
    def floor(self) -> float:
        """A merit well below any that was seen."""
        return float(self.fitted_merits.min() - np.ptp(self.fitted_merits) - 1e-3)

    @cached_property
    def reference(self) -> Vector:
        """The point above which hypervolume counts."""
        merits = self.fitted_merits
        rows = np.flatnonzero(self.problem.measured)
        wanted = np.isin(rows, self.allowed_rows) & ~self.problem.breaks_limits[rows]
        return reference_point(merits[wanted] if wanted.any() else merits)
