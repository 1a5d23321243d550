"""
A whole study
=============

``run_study`` splits a table, chooses a model, validates it, compares it with baselines and
explains it. These are real data: 442 diabetes patients of Efron, Hastie, Johnstone and
Tibshirani (2004), as bundled with scikit-learn. The target is the disease's progression in a year.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

from gpstudio import run_study
from gpstudio.plots import plot_errorbar

table = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "progression"})
study = run_study(table, target="progression", lang="en", jobs=1)
study

# %%
# ``study.save()`` would write the workbook, the figures and the reports. Every number is in the
# result too, for a figure of your own.

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
test = study.test.predictions
plot_errorbar(test.truth, test.mean, test.std, ax=left)

errors = {each.name: each.test["rmse"] for each in study.comparison.baselines}
errors["Gaussian process"] = study.metrics["test"]["rmse"]
right.bar_label(right.barh(list(errors), list(errors.values())), fmt="%.1f", padding=3)
right.set_xlabel("RMSE on the test rows")
right.margins(x=0.12)
plt.show()
