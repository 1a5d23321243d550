"""Changes that a caller makes to `kernel_` after a fit."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from gpstudio.engine.posterior import DensePosterior
from gpstudio.errors import GPStudioError
from gpstudio.gp.model import Model
from gpstudio.kernels.translation import translate


def state_of(value: Any) -> Any:
    """A snapshot that compares equal until the kernel is changed in place."""
    if isinstance(value, Kernel):
        return type(value), [state_of(part) for part in vars(value).values()]
    if isinstance(value, list):
        return [state_of(part) for part in value]
    return value.tobytes() if isinstance(value, np.ndarray) else value


def predicting_with(model: Model, kernel: Kernel, names: Any) -> Model:
    """As in scikit-learn, the new kernel meets the weights and the factor of the old."""
    gp, posterior = model.gp, model.gp.posterior
    if model.preprocessor is not None or not isinstance(posterior, DensePosterior):
        raise GPStudioError("model.kernel-edited")
    tree, _ = translate(kernel, gp.data.X, names)
    posterior = replace(posterior, term=tree.term, theta=tree.theta, cached=posterior.factor)
    latent = replace(gp.latents[0], posterior=posterior)
    return replace(model, gp=replace(gp, kernel=tree, latents=(latent,)))
