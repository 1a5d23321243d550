"""
Your own kernel, as in scikit-learn
===================================

With a kernel object, the model is exactly the one that you write. This one is a slow trend, a
yearly season that may change its shape, and noise. Only the imports differ from scikit-learn.
"""

import matplotlib.pyplot as plt
import numpy as np

from gpstudio import GaussianProcessRegressor
from gpstudio.kernels import RBF, ExpSineSquared, WhiteKernel
from gpstudio.plots import plot_interval

rng = np.random.default_rng(0)
years = np.arange(0, 12, 1 / 24)
season = np.sin(2 * np.pi * years) + 0.4 * np.cos(4 * np.pi * years)
level = 0.3 * years + 0.02 * years**2 + season + rng.normal(0, 0.2, len(years))
X, past = years[:, None], years < 8

trend = 9 * RBF(5.0)
seasons = 1.0 * ExpSineSquared(periodicity=1.0, periodicity_bounds="fixed") * RBF(30.0, "fixed")
model = GaussianProcessRegressor(trend + seasons + WhiteKernel(0.1), normalize_y=True)
model.fit(X[past], level[past])
print(model.kernel_)

_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
bounds = model.predict_interval(X)
plot_interval(X, model.predict(X), *bounds, observed=(X[past], level[past]), ax=ax)
ax.plot(X[~past], level[~past], "k.", markersize=3, label="Held back")
ax.set(xlabel="Year", ylabel="Level")
ax.legend()
plt.show()
