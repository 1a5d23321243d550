"""The changes that the automatic choice tries on a classifier."""

from gpstudio.selection import thresholds
from gpstudio.selection.ard_restart import restart_on_overlooked_columns
from gpstudio.selection.classification_fit import ClassificationFit
from gpstudio.selection.search import Search
from gpstudio.selection.shared_moves import blank_inputs, restarts, screened_columns

ClassificationSearch = Search[ClassificationFit]


def ard(search: ClassificationSearch) -> None:
    """Length scales held close to their common value, and then loosely."""
    if search.task.options.ard is False or len(search.inputs.names) == 1 or not search.per_column:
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
    if enough and search.per_column and len(search.inputs.warpable):
        search.change(warped=True)


MOVES = (ard, screened_columns, blank_inputs, roughness, warp, restarts)
