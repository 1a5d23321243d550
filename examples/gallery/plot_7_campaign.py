"""
A campaign of experiments
=========================

``design`` plans the first runs, and ``suggest`` each later batch. Here a formula stands in for
the laboratory, and the model does not see it.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gpstudio import design, plan_experiments, suggest

BOUNDS = {"temperature": (60, 200), "time": (5, 60)}
rng = np.random.default_rng(0)


def true_yield(temperature, time):
    activity = np.exp(-(((temperature - 175 + time) / 40) ** 2))
    return 90 * activity * np.exp(-(((time - 20) / 30) ** 2))


def run(batch, number):
    measured = true_yield(batch["temperature"], batch["time"]) + rng.normal(0, 1, len(batch))
    return batch.assign(**{"yield": measured, "round": number})


runs = run(design(bounds=BOUNDS, runs=8), 0)
problem = {"target": "yield", "goal": "max", "bounds": BOUNDS, "exclude": "round", "batch": 3}
for number in range(1, 5):
    runs = pd.concat([runs, run(suggest(runs, **problem), number)], ignore_index=True)

figure, ax = plt.subplots(layout="constrained")
grid = np.meshgrid(*(np.linspace(*ends, 100) for ends in BOUNDS.values()))
ax.clabel(ax.contour(*grid, true_yield(*grid), [10, 30, 50, 70, 85], colors="0.6"))
dots = ax.scatter(runs["temperature"], runs["time"], c=runs["round"], zorder=3, clip_on=False)
figure.colorbar(dots, label="Round (0 is the design)", ticks=range(5))
ax.set(xlabel="Temperature (°C)", ylabel="Time (min)", title="The runs, over the true yield")
plt.show()

# %%
# The plan has the next batch, the best setting so far and advice on stopping. The true optimum is
# a yield of 90, at 155 °C and 20 minutes.

plan_experiments(runs, **problem, lang="en")
