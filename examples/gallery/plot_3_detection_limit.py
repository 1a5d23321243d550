"""
Values below a detection limit
==============================

An instrument reports "<2" for low concentrations. Putting the limit in their place biases the
model upward. Marked as censored, those rows say only that the truth is lower.
"""

import matplotlib.pyplot as plt
import numpy as np

from gpstudio import GaussianProcessRegressor
from gpstudio.plots import plot_interval

LIMIT = 2.0


def true_concentration(distance):
    return 4 + 3.5 * np.cos(distance)


rng = np.random.default_rng(0)
X = rng.uniform(0, 12, (80, 1))
measured = true_concentration(X[:, 0]) + rng.normal(0, 0.3, len(X))
y, censored = np.maximum(measured, LIMIT), np.where(measured < LIMIT, -1, 0)

models = {
    "The limit taken as the value": GaussianProcessRegressor().fit(X, y),
    "The limit marked as censored": GaussianProcessRegressor().fit(X, y, censored=censored),
}

grid = np.linspace(0, 12, 200)[:, None]
_, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    plot_interval(grid, model.predict(grid), *model.predict_interval(grid), observed=(X, y), ax=ax)
    ax.plot(grid, true_concentration(grid), "k--", linewidth=1, label="Truth")
    ax.set(title=title, xlabel="Distance (km)", ylim=(-1.5, 11))
    ax.legend(ncols=2, loc="upper center")
axes[0].set_ylabel("Concentration (mg/L)")
plt.show()
