"""
A regression with no settings
=============================

The noise of these measurements grows with the temperature. The automatic model finds that out,
and its intervals widen to match.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gpstudio import GaussianProcessRegressor
from gpstudio.plots import plot_interval


def true_strength(temperature):
    return 30 * np.sin(temperature / 70)


def measure(rows, rng):
    temperature = rng.uniform(300, 900, rows)
    noise = rng.normal(0, 1 + (temperature - 300) / 60)
    return pd.DataFrame({"temperature": temperature}), true_strength(temperature) + noise


rng = np.random.default_rng(0)
X, y = measure(150, rng)
model = GaussianProcessRegressor().fit(X, y)

grid = pd.DataFrame({"temperature": np.linspace(300, 900, 200)})
ax = plot_interval(grid, model.predict(grid), *model.predict_interval(grid), observed=(X, y))
ax.plot(grid, true_strength(grid), "k--", linewidth=1, label="Truth")
ax.set(xlabel="Temperature (K)", ylabel="Change in strength (MPa)")
ax.legend()
plt.show()

# %%
# A 95% interval should hold 95% of new measurements.

X_new, y_new = measure(2000, rng)
lower, upper = model.predict_interval(X_new)
print(f"{np.mean((lower <= y_new) & (y_new <= upper)):.1%} of new measurements are inside")

# %%
# In a notebook, the summary shows what was chosen and learned.

model.summary_
