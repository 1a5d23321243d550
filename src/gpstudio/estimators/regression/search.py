"""The automatic choice of a regression model: one change at a time, kept if it earns its place."""

from dataclasses import dataclass, field, replace

import numpy as np

from gpstudio.engine.arrays import sample_rows
from gpstudio.estimators.choice import Choice
from gpstudio.estimators.regression.fitting import Fit, Problem, Recipe, fit
from gpstudio.estimators.regression.noise_curve import fit_noise_curve
from gpstudio.estimators.regression.outliers import discount_outliers
from gpstudio.estimators.regression.periods import find_period
from gpstudio.estimators.regression.scoring import Score, discounting_helps, earns_its_place, score
from gpstudio.estimators.screening import overlooked_start
from gpstudio.estimators.summary import Candidate, Structure

_TOLERANCE = 0.15  # candidates need only be close enough to compare
_ROWS_FOR_TRANSFORMS = 8
_ROWS_FOR_EXTRAS = 20
_ROWS_FOR_DETAIL = 60
_COLUMNS_FOR_FRESH_TREND = 3
_CLEAR_SHARE = 0.95  # of the interval score
_NOISE_SHARE = 0.1  # of the squared error
_UNEXPLAINED_SHARE = 0.1  # of the target's variance
_GROSS_SHARE = 0.02  # of the squared error, in one row


def choose(problem: Problem, first: Structure, ard: bool | None, nu: float | None) -> Choice[Fit]:
    """`ard` and `nu` are searched unless given. The winner is fitted loosely, on all the rows."""
    settings, most = len(problem.rows.Z), problem.method.search_rows
    sample = problem
    if settings > most:
        sample = replace(problem, rows=problem.rows.at(sample_rows(settings, most)))
    search = _Search(sample, Recipe(first))
    search.try_ard(ard)
    if search.try_outliers():
        search.try_ard(ard)
    search.try_overlooked_columns()
    search.try_transforms()
    quick = problem.method.name != "exact"  # each fit to all of a large table is costly
    varies = quick and search.noise_clearly_varies()
    search.try_warp()
    search.try_period()
    if nu is None:
        search.try_smoothness()
    search.try_trend()
    search.try_detail()
    if sample is not problem:
        search.move_to(problem)
    if not quick or varies or search.noise_matters():
        search.try_varying_noise(rounds=1 if quick else 2)
    if not quick or search.suspects_outliers():
        search.try_outliers()
    return search.choice()


@dataclass
class _Search:
    problem: Problem
    first: Recipe
    tried: list[tuple[Fit, Score]] = field(default_factory=list)
    discounted: bool = False  # whether discounting outliers has helped

    def __post_init__(self) -> None:
        self.best, self.score = self._scored(fit(self.problem, self.first, _TOLERANCE))

    def _scored(self, candidate: Fit) -> tuple[Fit, Score]:
        self.tried.append((candidate, score(candidate)))
        return self.tried[-1]

    def attempt(self, recipe: Recipe) -> bool:
        try:
            return self.challenge(fit(self.problem, recipe, _TOLERANCE))
        except np.linalg.LinAlgError:
            return False

    def challenge(self, candidate: Fit) -> bool:
        _, scored = self._scored(candidate)
        richer = float(np.sign(_richness(candidate.structure) - _richness(self.best.structure)))
        adds_trend = candidate.structure.trend and not self.best.structure.trend
        if won := earns_its_place(scored, self.score, richer, adds_trend):
            self.best, self.score = candidate, scored
        return won

    def move_to(self, problem: Problem) -> None:
        self.problem = problem
        recipe = replace(self.best.recipe.changed(robust=False), outlier_factor=1.0)
        if recipe.noise_curve is not None:  # it must earn its place again, on all the rows
            recipe = replace(recipe.changed(noise="constant"), noise_curve=None, noise_factor=1.0)
        self.best, self.score = self._scored(fit(problem, recipe, _TOLERANCE))

    def try_ard(self, ard: bool | None) -> None:
        if ard is None and len(self.problem.inputs.names) > 1:
            self.attempt(self.best.recipe.changed(ard=not self.best.structure.ard))

    def try_overlooked_columns(self) -> None:
        rows, with_ard = self.problem.rows, [each for each, _ in self.tried if each.structure.ard]
        if not with_ard or np.mean(self.best.residuals**2) < _UNEXPLAINED_SHARE:
            return
        latest = self.best if self.best.structure.ard else with_ard[-1]
        residuals = np.clip(latest.residuals / latest.residual_std, -3, 3)[:, None]
        inputs, learned = self.problem.inputs, latest.recipe.start
        if start := overlooked_start(inputs, learned, rows.Z[rows.setting], residuals):
            self.attempt(replace(self.best.recipe.changed(ard=True), start=start))

    def try_trend(self) -> None:
        recipe = self.best.recipe.changed(trend=True)
        straight = recipe.changed(transform="identity", warped=False)
        fresh = len(self.problem.inputs.names) <= _COLUMNS_FOR_FRESH_TREND
        won = self.attempt(recipe)
        # A transform may have bent a true line, and a kernel that was carrying the trend itself
        # is a poor start for what remains.
        if fresh and not (won and straight.structure == recipe.structure):
            self.attempt(replace(straight, start={}))

    def try_transforms(self) -> None:
        y = self.problem.rows.y
        # Over a narrow range a transform is nearly linear, and known noise is in the user's units.
        if y.min() < 0 or y.max() < 2 * y.min() or self.best.structure.noise == "known":
            return
        if len(y) < _ROWS_FOR_TRANSFORMS:
            return
        plain = self.best
        self.attempt(plain.recipe.changed(transform="sqrt"))
        rooted, _ = self.tried[-1]
        if y.min() > 0 and rooted.evidence > plain.evidence:
            self.attempt(rooted.recipe.changed(transform="log"))

    def try_warp(self) -> None:
        if len(self.problem.inputs.warpable) and len(self.problem.rows.Z) >= _ROWS_FOR_EXTRAS:
            self.attempt(self.best.recipe.changed(warped=True))

    def try_period(self) -> None:
        best, rows, inputs = self.best, self.problem.rows, self.problem.inputs
        kept = ~best.outliers
        Z, values = rows.Z[rows.setting[kept]], best.target.forward(rows.y[kept])
        if len(rows.Z) < _ROWS_FOR_EXTRAS:
            return
        if found := find_period(inputs, Z, values, best.residuals[kept]):
            group, period = found
            recipe = best.recipe.changed(periodic=inputs.names[group])
            # The main kernel may have been tracing the cycles itself, so it starts afresh.
            start = {"noise": recipe.start["noise"]}
            self.attempt(replace(recipe, period=period, start=start))

    def try_smoothness(self) -> None:
        middle = self.best
        self.attempt(middle.recipe.changed(nu=1.5))
        rougher, _ = self.tried[-1]
        if rougher.evidence > middle.evidence:
            self.attempt(rougher.recipe.changed(nu=0.5))
        else:
            self.attempt(middle.recipe.changed(family="rbf", nu=None))

    def try_detail(self) -> None:
        if len(self.problem.rows.Z) >= _ROWS_FOR_DETAIL:
            recipe = self.best.recipe.changed(detail=True)
            shorter = {"detail_length_scale": recipe.start["length_scale"] - 1.5}
            self.attempt(replace(recipe, start=recipe.start | shorter))

    def try_varying_noise(self, rounds: int) -> None:
        rows, candidate = self.problem.rows, self.best
        if candidate.structure.noise != "constant" or len(rows) < 2 * _ROWS_FOR_EXTRAS:
            return
        steady = candidate
        # The second round sees residuals that the first round's weights have sharpened.
        for _ in range(rounds):
            recipe = _with_noise_curve(candidate)
            if np.std(np.log(recipe.noise_factor)) < 0.2:
                break
            candidate = fit(self.problem, recipe, _TOLERANCE)
            if candidate.evidence < steady.evidence:
                break
        if candidate is not steady:
            self.challenge(candidate)

    def noise_clearly_varies(self) -> bool:
        """If so it is kept: given many rows, a warp and a short-range part would mimic it."""
        steady, before = self.best, self.score
        self.try_varying_noise(rounds=1)
        if self.score.interval_scores.sum() > _CLEAR_SHARE * before.interval_scores.sum():
            self.best, self.score = steady, before
        return self.best is not steady

    def noise_matters(self) -> bool:
        return bool(self.best.noise.sum() > _NOISE_SHARE * np.sum(self.best.residuals**2))

    def suspects_outliers(self) -> bool:
        """Many would have shown in the sample, and a few matter only if they are gross."""
        squares = self.best.residuals**2
        return self.discounted or bool(squares.max() > _GROSS_SHARE * squares.sum())

    def try_outliers(self) -> bool:
        candidate = discount_outliers(self.best, _TOLERANCE)
        if candidate is self.best:
            return False
        _, scored = self._scored(candidate)
        added = (candidate.outliers & ~self.best.outliers).any()
        if won := not added or discounting_helps(scored, self.score):
            self.best, self.score, self.discounted = candidate, scored, True
        return won

    def choice(self) -> Choice[Fit]:
        candidates = tuple(
            Candidate(tried.structure, len(tried.residuals), scored.shown, tried is self.best)
            for tried, scored in self.tried
        )
        plain = [
            (tried.structure.robust == self.best.structure.robust, -scored.shown["rmse"], k)
            for k, (tried, scored) in enumerate(self.tried)
            if tried.structure.plain_ard
        ]
        return Choice(self.best, candidates, self.tried[max(plain)[-1]][0] if plain else None)


def _richness(structure: Structure) -> float:
    """A count of its parts. A rougher kernel can fit more, and so is richer."""
    parts = (structure.ard, structure.trend, structure.detail, structure.periodic, structure.warped)
    others = (structure.transform != "identity", structure.noise == "varying")
    return sum(map(bool, parts + others)) + (1 / structure.nu if structure.nu else 0)


def _with_noise_curve(fitted: Fit) -> Recipe:
    rows = fitted.problem.rows
    curve, factor = fit_noise_curve(
        rows.Z[rows.setting],
        fitted.left_out.mean,
        np.where(fitted.outliers, fitted.residual_std, fitted.residuals),
        fitted.left_out.variance,
        fitted.noise_level * rows.noise_scale,
    )
    return replace(fitted.recipe.changed(noise="varying"), noise_curve=curve, noise_factor=factor)
