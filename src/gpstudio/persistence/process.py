"""A fitted Gaussian process in a saved model.

    kernel       see `kernels`
    likelihood   its `name` in the registry, its `constants`, the `noise` of a new row and, for a
                 regression, the `target` transform
    inference    the `method` that learned it, and how sites are found
    data         the measurements `y`, each `at` a row of `X`, with their weights and noise;
                 and the observations of any `related` outputs
    posteriors   one per latent function: Gaussian `observations` (real, or sites) and a `form`
    theta_root   null, or a root of the covariance of the kernel's parameters, from left to right

An exact posterior predicts covariance(new, X) @ `weights`; one with `inducing` rows, the same with
those rows; one with `neighbours`, exactly from so many of the nearest observations.
"""

from typing import Any

import numpy as np

from gpstudio import registry
from gpstudio.engine.arrays import Observations
from gpstudio.engine.low_rank import Features, LowRankPosterior
from gpstudio.engine.posterior import DensePosterior, Latent, Posterior
from gpstudio.gp.data import Data
from gpstudio.gp.inference.choice import inference_named
from gpstudio.gp.kernel import Kernel
from gpstudio.gp.likelihoods.base import Likelihood, RegressionLikelihood
from gpstudio.gp.noise import NoiseCurve, NoiseModel
from gpstudio.gp.process import FittedGP
from gpstudio.gp.target import TargetTransform
from gpstudio.persistence.envelope import Stored
from gpstudio.persistence.kernels import read_tree, write_tree


def write_process(gp: FittedGP) -> Stored:
    inference = gp.inference
    return {
        "kernel": write_tree(gp.kernel),
        "likelihood": _write_likelihood(gp.likelihood),
        "inference": {
            "method": inference.name,
            "approximation": inference.approximation,
            "max_steps": inference.max_steps,
            "tolerance": inference.tolerance,
        },
        "data": _write_data(gp.data),
        "posteriors": [_write_posterior(latent.posterior) for latent in gp.latents],
        "theta_root": gp.theta_root,
    }


def read_process(stored: Stored) -> FittedGP:
    kernel, how = read_tree(stored["kernel"]), stored["inference"]
    return FittedGP(
        kernel,
        _read_likelihood(stored["likelihood"]),
        inference_named(how["method"])(how["approximation"], how["max_steps"], how["tolerance"]),
        _read_data(stored["data"]),
        tuple(Latent(_read_posterior(each, kernel), np.nan) for each in stored["posteriors"]),
        log_likelihood=np.nan,
        theta_root=stored["theta_root"],
    )


def _write_data(data: Data) -> Stored:
    return {
        "X": data.X,
        "at": data.at,
        "y": data.y,
        "weight": data.weight,
        "noise_factor": data.noise_factor,
        "outlier_factor": data.outlier_factor,
        "censored": data.censored,
        "alpha": data.alpha,
        "noise_std": data.noise_std,
        "blanks": data.blanks,
        "input_noise": data.input_noise,
        "groups": list(data.groups),
        "related": data.related and _write_rows(data.related),
    }


def _read_data(stored: Stored) -> Data:
    return Data(
        X=stored["X"],
        at=stored["at"],
        y=stored["y"],
        weight=stored["weight"],
        noise_factor=stored["noise_factor"],
        outlier_factor=stored["outlier_factor"],
        censored=stored["censored"],
        alpha=stored["alpha"],
        noise_std=stored["noise_std"],
        blanks=stored["blanks"],
        input_noise=stored["input_noise"],
        groups=tuple(stored["groups"]),
        related=stored["related"] and _read_rows(stored["related"]),
    )


def _write_rows(rows: Observations) -> Stored:
    return {
        "X": rows.X,
        "y": rows.y,
        "known_noise": rows.known_noise,
        "noise_scale": rows.noise_scale,
    }


def _read_rows(stored: Stored) -> Observations:
    return Observations(stored["X"], stored["y"], stored["known_noise"], stored["noise_scale"])


def _write_likelihood(likelihood: Likelihood) -> Stored:
    noise, curve = likelihood.noise, likelihood.noise.curve
    return {
        "name": registry.name_of(likelihood),
        "constants": likelihood.constants,
        "noise": {
            "typical_scale": noise.typical_scale,
            "weight_unit": noise.weight_unit,
            "curve": curve and _write_curve(curve),
        },
        "target": (
            write_target(likelihood.target)
            if isinstance(likelihood, RegressionLikelihood)
            else None
        ),
    }


def _read_likelihood(stored: Stored) -> Likelihood:
    noise, target = stored["noise"], stored["target"]
    curve = noise["curve"] and _read_curve(noise["curve"])
    likelihood: Likelihood = registry.lookup(stored["name"])(
        noise=NoiseModel(noise["typical_scale"], noise["weight_unit"], curve),
        constants=stored["constants"],
        **({"target": read_target(target)} if target else {}),
    )
    return likelihood


def _write_curve(curve: NoiseCurve) -> Stored:
    return {
        "columns": curve.columns,
        "knots": list(curve.knots),
        "heights": list(curve.heights),
        "freedom": curve.freedom,
        "floor": curve.floor,
        "ceiling": curve.ceiling,
    }


def _read_curve(stored: Stored) -> NoiseCurve:
    curves = tuple(stored["knots"]), tuple(stored["heights"])
    return NoiseCurve(
        stored["columns"], *curves, stored["freedom"], stored["floor"], stored["ceiling"]
    )


def write_target(target: TargetTransform) -> Stored:
    return {
        "function": target.function,
        "centre": target.centre,
        "spread": target.spread,
        "least_root": target.least_root,
        "knee": target.knee,
        "low": target.low,
        "high": target.high,
        "margin": target.margin,
    }


def read_target(stored: Stored) -> TargetTransform:
    return TargetTransform(
        function=stored["function"],
        centre=stored["centre"],
        spread=stored["spread"],
        least_root=stored["least_root"],
        knee=stored["knee"],
        low=stored["low"],
        high=stored["high"],
        margin=stored["margin"],
    )


def _write_posterior(posterior: Any) -> Stored:
    stored = {
        "form": posterior.form,
        "jitter": posterior.jitter,
        "observations": _write_rows(posterior.data),
    }
    if posterior.form == "neighbours":
        metric = {"typical_r2": posterior.typical_r2, "joint_rows": posterior.joint_rows}
        return stored | metric | {"neighbours": posterior.neighbours}
    if posterior.form == "inducing":
        stored |= {"inducing": posterior.features.inducing, "nugget": posterior.features.nugget}
    return stored | {"weights": posterior.weights}


def _read_posterior(stored: Stored, kernel: Kernel) -> Posterior:
    tree, jitter = (kernel.term, kernel.theta), stored["jitter"]
    data = _read_rows(stored["observations"])
    if stored["form"] == "exact":
        return DensePosterior(*tree, data, stored["weights"], jitter)
    if stored["form"] == "inducing":
        features = Features(*tree, stored["inducing"], stored["nugget"])
        return LowRankPosterior(features, data, stored["weights"], jitter)
    from gpstudio.engine.vecchia.posterior import VecchiaPosterior  # it loads Numba

    metric = stored["typical_r2"], stored["joint_rows"]
    return VecchiaPosterior(*tree, data, stored["neighbours"], jitter, *metric)
