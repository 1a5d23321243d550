"""The changes that the automatic choice tries on a classifier."""

from gpstudio.selection import thresholds
from gpstudio.selection.ard_restart import restart_on_overlooked_columns
from gpstudio.selection.classification_fit import ClassificationFit
from gpstudio.selection.search import Search

ClassificationSearch = Search[ClassificationFit]


def ard(search: ClassificationSearch) -> None:
    """Length scales held close to their common value, and then loosely."""
    if search.task.options.ard is False or len(search.task.inputs.names) == 1:
        return
    if not search.best.structure.ard:
        search.change(ard=True)
    search.attempt(search.tried[-1].spec.with_priors(scale_sd=thresholds.LOOSE_SCALES))
    if (loose := search.tried[-1]).structure.ard:
        restart_on_overlooked_columns(search, loose, loose.spec)


def roughness(search: ClassificationSearch) -> None:
    if search.task.options.nu is None:
        search.change(nu=thresholds.ROUGH_NU)


def warp(search: ClassificationSearch) -> None:
    enough = len(search.best.gp.data.X) >= thresholds.ROWS_FOR_LABEL_WARP
    if enough and len(search.task.inputs.warpable):
        search.change(warped=True)


def restarts(search: ClassificationSearch) -> None:
    if search.task.options.n_restarts_optimizer:
        search.refit(search.best.spec, thresholds.NAMED_LABEL_TOLERANCE, restarts=True)


MOVES = (ard, roughness, warp, restarts)
