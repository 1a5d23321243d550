"""
Borrowing from a related target
===============================

Hardness is quick to measure, and is known for 40 samples. Strength is slow, and is known for
eight. With both as targets, and blanks where a value is missing, the first shows the shape of the
second.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gpstudio import GaussianProcessRegressor
from gpstudio.plots import plot_interval


def true_hardness(hours):
    return 120 + 25 * np.sin(hours / 2.5) + 2 * hours


def true_strength(hours):
    return 2.8 * true_hardness(hours) - 40


rng = np.random.default_rng(0)
hours = np.linspace(0, 30, 40)
X = pd.DataFrame({"hours": hours})
tested = np.isin(np.arange(40), [0, 2, 5, 9, 13, 16, 30, 39])
Y = pd.DataFrame(
    {
        "hardness": true_hardness(hours) + rng.normal(0, 2, 40),
        "strength": np.where(tested, true_strength(hours) + rng.normal(0, 6, 40), np.nan),
    }
)

alone = GaussianProcessRegressor().fit(X[tested], Y["strength"][tested])
joint = GaussianProcessRegressor().fit(X, Y)

grid = pd.DataFrame({"hours": np.linspace(0, 30, 200)})
own = alone.predict(grid), *alone.predict_interval(grid)
both = joint.predict(grid), *joint.predict_interval(grid)  # each has a column for each target
curves = {"Strength alone": own, "Strength with hardness": [each[:, 1] for each in both]}

_, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for ax, (title, curve) in zip(axes, curves.items(), strict=True):
    plot_interval(grid, *curve, observed=(X[tested], Y["strength"][tested]), ax=ax)
    ax.plot(grid, true_strength(grid), "k--", linewidth=1, label="Truth")
    ax.set(title=title, xlabel="Ageing time (h)")
    ax.legend(loc="upper left")
axes[0].set_ylabel("Strength (MPa)")
plt.show()

# %%
# The joint model is kept only if it predicts better, by leave-one-out.

gain = joint.summary_[1].joint
print(f"Kept: {gain.used}. RMSE alone: {gain.rmse_alone:.1f}; jointly: {gain.rmse_joint:.1f}")
