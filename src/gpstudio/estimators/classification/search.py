"""The automatic choice of a classifier: one change at a time, kept if it earns its place."""

from dataclasses import dataclass, replace

from gpstudio.estimators.classification.fitting import Fit, Problem, fit
from gpstudio.estimators.summary import Candidate, Structure

_TOLERANCE = 0.1  # candidates need only be close enough to compare


@dataclass(frozen=True)
class Choice:
    fit: Fit
    candidates: tuple[Candidate, ...] = ()
    plain_ard: Fit | None = None  # the best candidate with one length scale per column and no more


def choose(problem: Problem, first: Structure, ard: bool | None, nu: float | None) -> Choice:
    """`ard` and `nu` are searched unless given."""
    tried = [fit(problem, first, _TOLERANCE)]
    if ard is None and len(problem.inputs.names) > 1:
        tried.append(fit(problem, replace(first, ard=True), _TOLERANCE, tried[0]))
    best = max(tried, key=lambda each: each.evidence)
    rows, weight = len(problem.tally.Z), problem.tally.counts.sum()
    candidates = tuple(
        Candidate(
            each.structure,
            rows,
            {
                "log_loss": float(each.losses.sum() / weight),
                "negative_log_evidence": -each.evidence,
            },
            each is best,
        )
        for each in tried
    )
    plain = [each for each in tried if each.structure.plain_ard]
    return Choice(best, candidates, plain[-1] if plain else None)
