"""Trust-region Newton ascent within bounds, for objectives that offer an approximate curvature."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.threads import one_blas_thread

_FIRST_RADIUS = 2.0
_LARGEST_RADIUS = 8.0
_SMALLEST_RADIUS = 1e-5


class GradientAndHessian(NamedTuple):
    gradient: Vector
    curvature: Matrix  # stands in for minus the Hessian; positive semidefinite

    @classmethod
    def total(cls, parts: "Iterable[GradientAndHessian]") -> "GradientAndHessian":
        return cls(*(np.sum(terms, axis=0) for terms in zip(*parts, strict=True)))


class ObjectiveValue(Protocol):
    """The objective at one theta. Derivatives cost more, and a rejected step needs none."""

    @property
    def value(self) -> float: ...

    def derivatives(self) -> GradientAndHessian: ...


AnyValue = TypeVar("AnyValue", bound=ObjectiveValue)
Objective = Callable[[Vector], AnyValue]
Penalty = Callable[
    [Vector], tuple[float, GradientAndHessian]
]  # added to the objective, as a log prior is


@dataclass(frozen=True)
class Optimum(Generic[AnyValue]):
    theta: Vector
    objective: AnyValue
    value: float  # with the penalty
    curvature: Matrix  # the last one seen, over the free parameters and with the penalty
    converged: bool = True


def no_penalty(theta: Vector) -> tuple[float, GradientAndHessian]:
    return 0.0, GradientAndHessian(np.zeros(len(theta)), np.zeros((len(theta), len(theta))))


def gradient_of(current: ObjectiveValue) -> Vector:
    """A value may offer `gradient()`, if that is cheaper than its `derivatives()`."""
    gradient: Vector = (
        current.gradient() if hasattr(current, "gradient") else current.derivatives().gradient
    )
    return gradient


def normal_prior(
    centre: Vector, precision: Matrix, theta: Vector
) -> tuple[float, GradientAndHessian]:
    pull = precision @ (centre - theta)
    return 0.5 * float(pull @ (theta - centre)), GradientAndHessian(pull, precision)


def maximize(
    objective: Objective[AnyValue],
    start: Vector,
    bounds: Matrix,
    *,
    penalty: Penalty = no_penalty,
    tolerance: float,
    max_steps: int = 200,
) -> Optimum[AnyValue]:
    """Ascend until a step promises less than `tolerance`. Equal bounds hold a parameter fixed.

    With no steps the start is taken as it is, even beyond the bounds.
    """
    free = np.flatnonzero(bounds[:, 0] < bounds[:, 1])
    lower, upper = bounds[free].T
    theta, free_pairs = start.copy(), np.ix_(free, free)
    if max_steps:
        theta[free] = theta[free].clip(lower, upper)

    # Without a little stiffness, a parameter that no longer matters would run to its bound.
    stiffness = 0.02 * tolerance * np.eye(len(free))

    def derivatives_at(current: ObjectiveValue, extra: GradientAndHessian) -> GradientAndHessian:
        gradient, curvature = current.derivatives()
        curvature = (curvature + extra.curvature)[free_pairs]
        curvature = 0.5 * (curvature + curvature.T) + stiffness
        return GradientAndHessian((gradient + extra.gradient)[free], curvature)

    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        current = objective(theta)
        offset, extra = penalty(theta)
        value = current.value + offset
        if not len(free) or not max_steps:
            return Optimum(theta, current, value, extra.curvature[free_pairs])
        model = _QuadraticModel(derivatives_at(current, extra))
        radius = _FIRST_RADIUS
        for steps in range(max_steps):
            step, promised = model.best_step(lower - theta[free], upper - theta[free], radius)
            if not promised > tolerance * min(1.0, radius) or radius < _SMALLEST_RADIUS:
                return Optimum(theta, current, value, model.curvature)
            proposal = theta.copy()
            proposal[free] = (theta[free] + step).clip(lower, upper)
            offset, extra = penalty(proposal)
            attempt = current  # a rejected one frees its n×n buffer before the next is made
            try:
                attempt = objective(proposal)
                gain = attempt.value + offset - value
            except np.linalg.LinAlgError:
                gain = -np.inf
            length = math.sqrt(step @ step)
            model.judge(step, gain)
            if not gain > 0.25 * promised:
                radius = length / (2 if gain > 0 else 4)
            elif gain > 0.7 * promised and length > 0.9 * radius:
                radius = min(2 * radius, _LARGEST_RADIUS)
            if gain > 0:
                theta, current, value = proposal, attempt, value + gain
                if max(gain, promised) < 3 * tolerance and length < 0.9 * radius:
                    return Optimum(theta, current, value, model.curvature)
                if steps + 1 < max_steps:
                    model.move(step, derivatives_at(current, extra))
    return Optimum(theta, current, value, model.curvature, converged=False)


class _QuadraticModel:
    """The objective's own curvature, plus a secant estimate of what that misses.

    As in NL2SOL (Dennis, Gay & Welsch 1981), the correction is used only while it predicts better.
    """

    def __init__(self, derivatives: GradientAndHessian) -> None:
        self.gradient, self.curvature = derivatives
        self.correction = np.zeros_like(self.curvature)
        self.corrected = False

    def judge(self, step: Vector, gain: float) -> None:
        plain = self.gradient @ step - 0.5 * step @ self.curvature @ step
        corrected = plain - 0.5 * step @ self.correction @ step
        self.corrected = abs(corrected - gain) < abs(plain - gain)

    def move(self, step: Vector, derivatives: GradientAndHessian) -> None:
        change = self.gradient - derivatives.gradient
        missed = change - 0.5 * (self.curvature + derivatives.curvature) @ step
        S = self.correction
        if (size := abs(step @ S @ step)) > 0:
            S *= min(1.0, abs(step @ missed) / size)
        residual = missed - S @ step
        # The change alone may lie almost across the step, and would then blow the update up.
        metric = derivatives.curvature @ step + (change if change @ step > 0 else 0.0)
        if (bend := metric @ step) > 0:
            half = np.outer(residual - (residual @ step) / (2 * bend) * metric, metric / bend)
            S += half + half.T
        self.gradient, self.curvature = derivatives

    def best_step(self, lower: Vector, upper: Vector, radius: float) -> tuple[Vector, float]:
        """The step within the bounds and the radius, and the gain that it promises."""
        g = self.gradient
        H = self.curvature + self.correction if self.corrected else self.curvature
        if not (np.isfinite(g).all() and np.isfinite(H).all()):
            return np.zeros(len(g)), 0.0
        step = np.zeros(len(g))
        moving = ~((lower >= 0) & (g < 0) | (upper <= 0) & (g > 0))
        while moving.any():
            # Go towards the best point for the moving parameters, until one meets its bound.
            held = np.where(moving, 0.0, step)
            room = math.sqrt(max(radius**2 - held @ held, 1e-4 * radius**2))
            target = held.copy()
            target[moving] = _ball_step((g - H @ held)[moving], H[moving][:, moving], room)
            limit = target.clip(lower, upper)
            blocked = (limit != target).nonzero()[0]
            if not len(blocked):
                step = target
                break
            shares = (limit - step)[blocked] / (target - step)[blocked]
            first = blocked[shares.argmin()]
            step = np.clip(step + shares.min() * (target - step), lower, upper)
            step[first], moving[first] = limit[first], False
        return step, float(g @ step - 0.5 * step @ H @ step)


def _ball_step(gradient: Vector, curvature: Matrix, radius: float) -> Vector:
    """Maximise the quadratic within a ball (Nocedal & Wright, section 4.3)."""
    values, vectors = np.linalg.eigh(curvature)
    values, along = np.abs(values), vectors.T @ gradient
    shift = max(float((np.abs(along) / radius - values).max()), 1e-12)
    for _ in range(20):
        step = along / (values + shift)
        length = math.sqrt(step @ step)
        if length <= 1.02 * radius:
            break
        shift += (length / radius - 1) * length**2 / (step @ (step / (values + shift)))
    result: Vector = vectors @ step
    return result
