"""
Class probabilities, and the doubt about them
=============================================

A probability near one half may mean that the classes overlap, or that there are no data nearby.
The interval around the probability tells the two apart.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from gpstudio import GaussianProcessClassifier

X, y = make_moons(200, noise=0.3, random_state=0)
model = GaussianProcessClassifier().fit(X, y)

across, up = np.meshgrid(np.linspace(-3, 4, 80), np.linspace(-2.5, 3, 80))
grid = np.column_stack([across.ravel(), up.ravel()])
lower, upper = model.predict_interval(grid)
maps = {
    "Probability of the triangles' class": (model.predict_proba(grid)[:, 1], "RdBu"),
    "Width of its 95% interval": ((upper - lower)[:, 1], "Purples"),
}

figure, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
for ax, (title, (values, colours)) in zip(axes, maps.items(), strict=True):
    levels = np.linspace(0, 1, 11)
    figure.colorbar(ax.contourf(across, up, values.reshape(up.shape), levels, cmap=colours))
    for label, (marker, colour) in enumerate([("o", "white"), ("^", "gold")]):
        ax.scatter(*X[y == label].T, 16, colour, marker=marker, edgecolors="k", linewidths=0.5)
    ax.set(title=title, xlabel="First input")
axes[0].set_ylabel("Second input")
plt.show()
