"""The automatic choice of a classifier: one change at a time, kept if it earns its place.

Labels say far less than measurements do, so a classifier's evidence is easily flattered by many
length scales. Candidates are judged by leave-one-out instead, with a charge for each
hyperparameter that the data determined, since those saw the row left out.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpstudio.estimators.choice import Choice
from gpstudio.estimators.classification.fitting import Fit, Problem, Recipe, fit
from gpstudio.estimators.screening import overlooked_start
from gpstudio.estimators.summary import Candidate, Structure

_TOLERANCE = 0.2  # candidates need only be close enough to compare
_CROWDING = 8.0
_ROUGH_NU = 0.5  # for sharp boundaries and stray labels
_TIGHT_SCALES = 0.5  # the prior sd of each log length scale about their mean
_LOOSE_SCALES = 1.2
_ROWS_FOR_EXTRAS = 40


def choose(problem: Problem, first: Structure, ard: bool | None, nu: float | None) -> Choice[Fit]:
    """`ard` and `nu` are searched unless given."""
    search = _Search(problem)
    latest = search.attempt(Recipe(first, _TIGHT_SCALES), None)
    if ard is not False and len(problem.inputs.names) > 1:
        if not first.ard:
            latest = search.attempt(Recipe(replace(first, ard=True), _TIGHT_SCALES), latest)
        latest = search.attempt(replace(latest.recipe, scale_sd=_LOOSE_SCALES), latest)
        inputs, Z = problem.inputs, problem.tally.Z
        if start := overlooked_start(inputs, latest.learned, Z, latest.residuals):
            search.attempt(latest.recipe, latest.restarted(start))
    if nu is None:
        search.change(nu=_ROUGH_NU)
    if len(problem.inputs.warpable) and len(problem.tally.Z) >= _ROWS_FOR_EXTRAS:
        search.change(warped=True)
    return search.choice()


def _charged_loss(candidate: Fit) -> float:
    """As in the corrected Akaike criterion, the charge grows where the rows are few."""
    fitted, rows = candidate.fitted_parameters, float(candidate.problem.tally.counts.sum())
    fitted += candidate.structure.nu == _ROUGH_NU  # choosing it is fitting one more
    return candidate.loss + fitted * (1 + _CROWDING * fitted / rows)


@dataclass
class _Search:
    problem: Problem
    tried: list[Fit] = field(default_factory=list)

    def attempt(self, recipe: Recipe, related: Fit | None) -> Fit:
        self.tried.append(fit(self.problem, recipe, _TOLERANCE, related))
        return self.tried[-1]

    def change(self, **structure: Any) -> None:
        best = min(self.tried, key=_charged_loss)
        self.attempt(replace(best.recipe, structure=replace(best.structure, **structure)), best)

    def choice(self) -> Choice[Fit]:
        ranked = sorted(self.tried, key=_charged_loss)
        # A structure that was tried under two priors is listed once, by its better showing.
        shown = {each.structure: each for each in self.tried}
        shown |= {each.structure: each for each in reversed(ranked)}
        rows, weight = len(self.problem.tally.Z), float(np.sum(self.problem.tally.counts))
        candidates = tuple(
            Candidate(
                structure,
                rows,
                {
                    "log_loss": each.loss / weight,
                    "penalised_log_loss": _charged_loss(each) / weight,
                },
                each is ranked[0],
            )
            for structure, each in shown.items()
        )
        plain_ard = next((each for each in ranked if each.structure.plain_ard), None)
        return Choice(ranked[0], candidates, plain_ard)
