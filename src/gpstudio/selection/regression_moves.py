"""The changes that the automatic choice tries on a regression, each from the best so far."""

from dataclasses import replace

import numpy as np

from gpstudio.gp.data import Data
from gpstudio.preprocessing.near_copies import near_copies
from gpstudio.selection import thresholds
from gpstudio.selection.ard_restart import restart_on_overlooked_columns
from gpstudio.selection.linear import best_ridge
from gpstudio.selection.noise_curve import fit_noise_curve
from gpstudio.selection.outliers import discount_outliers, discounting_helps
from gpstudio.selection.periods import find_period
from gpstudio.selection.regression_fit import RegressionFit
from gpstudio.selection.search import Search, Spec
from gpstudio.selection.shared_moves import (
    blank_inputs,
    restarts,
    screened_columns,
    with_input_noise,
)

RegressionSearch = Search[RegressionFit]


def ard(search: RegressionSearch) -> None:
    if search.task.options.ard is None and len(search.inputs.names) > 1 and search.per_column:
        search.change(ard=not search.best.structure.ard)


def outliers_then_ard(search: RegressionSearch) -> None:
    """Outliers may have decided the question of ARD."""
    if _outliers(search):
        ard(search)


def overlooked_columns(search: RegressionSearch) -> None:
    best = search.best
    with_ard = [each for each in (*search.tried, best) if each.structure.ard]
    if with_ard and np.mean(best.residuals**2) >= thresholds.UNEXPLAINED_SHARE:
        restart_on_overlooked_columns(search, with_ard[-1], best.spec)


def target_transforms(search: RegressionSearch) -> None:
    plain, y, target = search.best, search.best.data.y, search.best.likelihood.target
    in_user_units = plain.structure.noise == "known" or target.function != "identity"
    if in_user_units or len(y) < thresholds.ROWS_FOR_TRANSFORMS:
        return
    if np.isfinite(target.high - target.low):
        search.change(transform="logit")
    if y.min() >= 0 and y.max() >= thresholds.TRANSFORM_SPAN * y.min():
        search.attempt(plain.spec.changed(transform="sqrt"))
        rooted = search.tried[-1]
        if y.min() > 0 and rooted.evidence > plain.evidence:
            search.attempt(rooted.spec.changed(transform="log"))


def clearly_varying_noise(search: RegressionSearch) -> None:
    """Given many rows, a warp and a short-range part would mimic it, so it goes before them."""
    if _is_large(search) and (candidate := _with_varying_noise(search, rounds=1)):
        share = candidate.losses[1].sum() / search.best.losses[1].sum()
        margin = (thresholds.CLEAR_INTERVAL_SHARE - share) * len(candidate.data)
        search.challenge(candidate, min(candidate.advantage(search.best), margin))


def warp(search: RegressionSearch) -> None:
    if (
        search.per_column
        and len(search.inputs.warpable)
        and len(search.best.data.X) >= thresholds.ROWS_FOR_EXTRAS
    ):
        search.change(warped=True)


def period(search: RegressionSearch) -> None:
    best, inputs = search.best, search.inputs
    if not search.per_column or len(best.data.X) < thresholds.ROWS_FOR_EXTRAS:
        return
    kept = ~best.data.outliers
    signals = best.latent_targets[kept, 0], best.residuals[kept]
    if found := find_period(inputs, best.data.X[best.data.at[kept]], *signals):
        spec = best.spec.changed(periodic=inputs.names[found[0]]).with_priors(period=found[1])
        # The main kernel may have been tracing the cycles itself, so it starts afresh.
        search.attempt(replace(spec, start={"noise": spec.start["noise"]}))


def smoothness(search: RegressionSearch) -> None:
    if search.task.options.nu is not None:
        return
    middle = search.best
    search.change(nu=1.5)
    rougher = search.tried[-1]
    if rougher.evidence > middle.evidence:
        search.attempt(rougher.spec.changed(nu=0.5))
    else:
        search.attempt(middle.spec.changed(family="rbf", nu=None))


def other_families(search: RegressionSearch) -> None:
    """They seldom win, but a reader of the candidates will ask. So they are fitted loosely."""
    options, best = search.task.options, search.best
    if not options.average or options.nu is not None or _is_large(search):
        return
    for family in ("rbf", "rq"):
        if all(each.structure.family != family for each in search.tried):
            search.attempt(best.spec.changed(family=family, nu=None), thresholds.FAMILY_TOLERANCE)


def straight_line(search: RegressionSearch) -> None:
    """Last of the kernels, since the other moves are changes to a stationary one."""
    options, found = search.task.options, search.best.structure
    if options.average and options.nu is None and not options.ard and not _is_large(search):
        line = replace(
            found,
            family="dot",
            nu=None,
            ard=False,
            screened=(),
            periodic=None,
            trend=False,
            detail=False,
            warped=False,
        )
        search.attempt(
            replace(search.best.spec, structure=line, start={}), thresholds.FAMILY_TOLERANCE
        )


def faint_line(search: RegressionSearch) -> None:
    """Among large nuisances, as in a spectrum, the optimiser may call a linear signal noise."""
    best, options = search.best, search.task.options
    if len(search.task.inputs.names) < thresholds.RIDGE_COLUMNS:
        return
    kept = ~best.data.outliers
    ridge = best_ridge(best.data.X[best.data.at[kept]], best.latent_targets[kept, 0])
    if ridge.squared_error < np.mean(best.residuals[kept] ** 2):
        slopes, noise = np.log(ridge[:2])[:, None]
        spec = best.spec.changed(trend=True, ard=bool(options.ard), screened=())
        search.attempt(replace(spec, start={"trend": slopes, "noise": noise, "amplitude": noise}))


def trend(search: RegressionSearch) -> None:
    if search.best.structure.trend:
        return
    spec = search.best.spec.changed(trend=True)
    straight = spec.changed(transform="identity", warped=False)
    won = search.attempt(spec)
    # A transform may have bent a true line, and a kernel that was carrying the trend itself is a
    # poor start for what remains.
    few = len(search.task.inputs.names) <= thresholds.COLUMNS_FOR_FRESH_TREND
    if few and not (won and straight.structure == spec.structure):
        search.attempt(replace(straight, start={}))


def detail(search: RegressionSearch) -> None:
    if len(search.best.data.X) >= thresholds.ROWS_FOR_DETAIL:
        spec = search.best.spec.changed(detail=True)
        shorter = {"detail_length_scale": spec.start["length_scale"] - 1.5}
        search.attempt(replace(spec, start={**spec.start, **shorter}))


def all_rows(search: RegressionSearch) -> None:
    """From a sample to the table, where outliers and a noise curve must earn their place again."""
    spec, data = search.best.spec.changed(robust=False), search.task.data
    if len(spec.data) < len(data):
        if spec.noise.curve is not None:
            spec = replace(spec.changed(noise="constant"), noise=replace(spec.noise, curve=None))
        data = _centred(data)[0] if spec.structure.nugget else data
        search.refit(spec.on(with_input_noise(data, search.best.gp)))


def all_rows_briefly(search: RegressionSearch) -> None:
    """The same for a study's fold. It keeps the sample's noise curve, and takes one Newton step."""
    best, data = search.best, search.task.data
    data = _centred(data)[0] if best.structure.nugget else data
    X, search.steps = data.X[data.at], 1
    data = replace(data, noise_factor=best.spec.noise.factor(X, best.gp.mean(X)))
    search.refit(best.spec.changed(robust=False).on(with_input_noise(data, best.gp)))


def varying_noise(search: RegressionSearch) -> None:
    best, large = search.best, _is_large(search)
    varied = any(each.structure.noise == "varying" for each in search.winners)
    matters = best.noise.sum() > thresholds.NOISE_SHARE * np.sum(best.residuals**2)
    if (not large or varied or matters) and (fit := _with_varying_noise(search, 1 if large else 2)):
        search.challenge(fit)


def outliers_again(search: RegressionSearch) -> None:
    """On a large table, many would have shown in the sample, and a few matter only if gross."""
    squares = search.best.residuals**2
    gross = squares.max() > thresholds.GROSS_SHARE * squares.sum()
    if not _is_large(search) or gross or any(each.structure.robust for each in search.winners):
        _outliers(search)


def sample_effects(search: RegressionSearch) -> None:
    """Repeats of one sample may agree more closely than samples do with the function."""
    best = search.best
    if search.task.inference.name != "exact" or best.structure.noise != "constant":
        return
    data, distance = _centred(best.data)
    if distance or data.repeated:
        reach = max(thresholds.NUGGET_REACH * distance, thresholds.POINT_NUGGET)
        spec = best.spec.changed(nugget=True).with_priors(nugget_reach=reach)
        # The main kernel may have been tracing the samples itself, so it starts afresh.
        start = {"noise": spec.start["noise"], "nugget_amplitude": np.log([0.1])}
        fit = search.fit(replace(spec, start=start, data=data))
        # So early, a short length scale does as well as a nugget. See `needless_nugget`.
        search.challenge(fit, fit.evidence - best.evidence + thresholds.NUGGET_BENEFIT)


def needless_nugget(search: RegressionSearch) -> None:
    if (best := search.best).structure.nugget:
        fit = search.fit(best.spec.changed(nugget=False))
        search.challenge(fit, fit.evidence - best.evidence + thresholds.EVIDENCE_MARGIN)


def _centred(data: Data) -> tuple[Data, float]:
    """With near-copies moved to their mean, and how far apart they typically were.

    A nugget has a slope between them, which would count against it.
    """
    if not data.groups or (labels := near_copies(data.X)) is None:
        return data, 0.0
    sums = np.column_stack([np.bincount(labels, column) for column in data.X.T])
    centres = (sums / np.bincount(labels)[:, None])[labels]
    moves = np.linalg.norm(data.X - centres, axis=1)
    return replace(data, X=centres), 2 * float(np.median(moves[moves > 0]))


def counts(search: RegressionSearch) -> None:
    """Whole numbers that scatter about as counts do are taken for counts, unless that does harm."""
    best, y = search.best, search.best.data.y
    free = search.task.options.likelihood == "auto" and best.structure.noise == "constant"
    if not free or best.structure.likelihood != "gaussian" or (y != np.round(y)).any():
        return
    target, (least, most) = best.likelihood.target, thresholds.COUNT_DISPERSION
    dispersion = best.losses[0].mean() * np.ptp(y) * (np.ptp(y) / y.mean())
    if (target.low, target.high) == (0, np.inf) and least < dispersion < most:
        fit = search.fit(best.spec.changed(likelihood="count", transform="identity"))
        search.challenge(fit, fit.gain(best, ~best.data.outliers)[0] + thresholds.COUNT_MARGIN)


def piled_values(search: RegressionSearch) -> None:
    """Values at an end of the range may stand for latent values beyond it."""
    best, y, target = search.best, search.best.data.y, search.best.likelihood.target
    piled = np.mean((y <= target.low) | (y >= target.high)) >= thresholds.PILED_SHARE
    if (
        piled
        and best.structure.likelihood == "gaussian"
        and search.task.options.likelihood == "auto"
    ):
        fit = search.fit(best.spec.changed(likelihood="censored"))
        search.challenge(fit, fit.gain(best, ~best.data.outliers)[0])


_ON_THE_SAMPLE = (
    sample_effects,
    ard,
    outliers_then_ard,
    screened_columns,
    overlooked_columns,
    faint_line,
    target_transforms,
    blank_inputs,
    counts,
    clearly_varying_noise,
    warp,
    period,
    needless_nugget,
    smoothness,
    other_families,
    trend,
    detail,
    straight_line,
    piled_values,
)
MOVES = (*_ON_THE_SAMPLE, all_rows, varying_noise, outliers_again, restarts)
BRIEF_MOVES = (*_ON_THE_SAMPLE, varying_noise, restarts, all_rows_briefly, outliers_again)


def _is_large(search: RegressionSearch) -> bool:
    """Each fit to all of such a table is costly."""
    return search.task.inference.name != "exact"


def _outliers(search: RegressionSearch) -> bool:
    best, candidate = search.best, discount_outliers(search.best, search.fit)
    if candidate is best:
        return False
    added = (candidate.data.outliers & ~best.data.outliers).any()
    size = abs(candidate.gain(best, ~candidate.data.outliers)[0]) + 1e-9
    helps = not added or discounting_helps(candidate, best)
    return search.challenge(candidate, size if helps else -size)


def _with_varying_noise(search: RegressionSearch, rounds: int) -> RegressionFit | None:
    """A second round sees residuals that the first round's weights have sharpened."""
    steady, candidate = search.best, None
    few = len(steady.data) < thresholds.ROWS_FOR_VARYING_NOISE
    if steady.structure.noise != "constant" or few or steady.much_censored:
        return None
    for _ in range(rounds):
        spec = _with_noise_curve(candidate or steady)
        if np.std(np.log(spec.data.noise_factor)) < thresholds.LEAST_NOISE_SPREAD:
            break
        candidate = search.fit(spec)
        if candidate.evidence < steady.evidence:
            break
    return candidate


def _with_noise_curve(fit: RegressionFit) -> Spec:
    spec, data = fit.spec.changed(noise="varying"), fit.data
    curve, factor = fit_noise_curve(
        data.X[data.at],
        fit.latent.mean,
        np.where(data.outliers, np.sqrt(fit.left_out.variance), fit.residuals),
        fit.latent.variance,
        fit.noise_level / data.weight,
    )
    return replace(
        spec, data=replace(data, noise_factor=factor), noise=replace(spec.noise, curve=curve)
    )
