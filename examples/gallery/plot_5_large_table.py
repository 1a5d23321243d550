"""
A map from 100,000 noisy points
===============================

The call is the same as for a small table. The model turns to a Vecchia approximation, and says
so in ``method_``. The first large fit after installing also compiles for some seconds.
"""

import matplotlib.pyplot as plt
import numpy as np

from gpstudio import GaussianProcessRegressor


def true_height(X):
    east, north = X.T
    return np.sin(east + np.sin(2 * north)) * np.cos(north + np.cos(1.5 * east))


rng = np.random.default_rng(0)
X = rng.uniform(0, 10, (100_000, 2))
y = true_height(X) + rng.normal(0, 0.5, len(X))
model = GaussianProcessRegressor("matern").fit(X, y)

east, north = np.meshgrid(np.linspace(0, 10, 120), np.linspace(0, 10, 120))
grid = np.column_stack([east.ravel(), north.ravel()])
height = model.predict(grid)
error = np.sqrt(np.mean((height - true_height(grid)) ** 2))
print(f"Method: {model.method_}. Noise: {model.noise_std_:.3f}. Error of the map: {error:.3f}")

figure, axes = plt.subplots(1, 2, figsize=(9, 4.2), sharey=True, layout="constrained")
colours = {"cmap": "viridis", "vmin": -1.2, "vmax": 1.2}
axes[0].scatter(*X.T, c=y, s=2, linewidths=0, **colours)
figure.colorbar(axes[1].pcolormesh(east, north, height.reshape(east.shape), **colours))
for ax, title in zip(axes, ["Measured", "Predicted"], strict=True):
    ax.set(title=title, xlabel="East (km)", xlim=(0, 10), ylim=(0, 10))
axes[0].set_ylabel("North (km)")
plt.show()
