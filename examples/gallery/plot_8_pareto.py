"""
Two goals that conflict
=======================

More resin makes this coating harder and dearer. ``plan.best`` then holds the Pareto set: the
recipes at which neither goal can gain without the other losing.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gpstudio import design, plan_experiments

BOUNDS = {"resin": (30, 70), "cure": (80, 200)}
rng = np.random.default_rng(0)


def true_results(resin, cure):
    cured = np.exp(-(((cure - 40 - 1.8 * resin) / 55) ** 2))
    return 20 + 60 * np.tanh((resin - 20) / 30) * cured, 0.11 * resin + 0.005 * cure


def run(batch):
    hardness, cost = true_results(batch["resin"], batch["cure"])
    noise = rng.normal(0, [1, 0.03], (len(batch), 2))
    return batch.assign(hardness=hardness + noise[:, 0], cost=cost + noise[:, 1])


problem = {"target": ["hardness", "cost"], "goal": ["max", "min"], "bounds": BOUNDS, "batch": 4}
runs = run(design(bounds=BOUNDS, runs=10))
for _ in range(2):
    runs = pd.concat([runs, run(plan_experiments(runs, **problem).settings)], ignore_index=True)
best = plan_experiments(runs, **problem).best.sort_values("cost")

_, ax = plt.subplots(layout="constrained")
hardness, cost = true_results(*np.meshgrid(*(np.linspace(*ends, 200) for ends in BOUNDS.values())))
order = cost.argsort(axis=None)
front = cost.flat[order], np.maximum.accumulate(hardness.flat[order])
ax.plot(*front, "k--", linewidth=1, label="True front")
ax.fill_between(best["cost"], best["hardness_lower"], best["hardness_upper"], alpha=0.2)
ax.plot(best["cost"], best["hardness"], ".-", label="Pareto set, with 95% intervals")
ax.plot(runs["cost"], runs["hardness"], "o", markersize=4, label="Measured")
ax.set(xlabel="Cost", ylabel="Hardness")
ax.legend()
plt.show()

# %%
# Its cheapest recipes:

best.head().round(2)
