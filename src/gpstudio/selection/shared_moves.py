"""The changes that the automatic choice tries for either task."""

from dataclasses import replace

from gpstudio.gp.blanks import input_noise
from gpstudio.gp.data import Data
from gpstudio.gp.process import FittedGP
from gpstudio.selection import thresholds
from gpstudio.selection.linear import screen
from gpstudio.selection.search import AnyFit, Search


def screened_columns(search: Search[AnyFit]) -> None:
    """On a wide table, a length scale for each of a few columns, and one for all the rest."""
    best, inputs = search.best, search.task.inputs
    data, width = best.gp.data, len(inputs.names)
    wide = width > thresholds.ARD_COLUMNS or width > max(thresholds.WIDE_COLUMNS, len(data.X) / 2)
    if not wide or search.task.options.ard is False:
        return
    if names := screen(inputs, data.X[data.at], best.latent_targets):
        search.attempt(replace(best.spec.changed(ard=True, screened=names), start={}))


def blank_inputs(search: Search[AnyFit]) -> None:
    best = search.best
    if (data := with_input_noise(best.gp.data, best.gp)) is not best.gp.data:
        search.refit(replace(best.spec, data=data))


def with_input_noise(data: Data, gp: FittedGP) -> Data:
    """A row with blanks is given as much noise as the values that it might have would make."""
    if data.blanks is None or not data.blanks.any():
        return data
    return replace(data, input_noise=input_noise(data.X, data.blanks, gp.mean))


def restarts(search: Search[AnyFit]) -> None:
    if search.task.options.n_restarts_optimizer:
        search.refit(search.best.spec, thresholds.NAMED_TOLERANCE, restarts=True)
