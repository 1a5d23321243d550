"""The two files that docs/architecture.md walks through fit, save and reach the report."""

import html
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")

SCRIPT = """
from gpstudio import registry
registry.FAMILIES["cauchy"] = "cauchy:Cauchy"
registry.LIKELIHOODS["exponential"] = "exponential:Exponential"

import numpy as np, pandas as pd
from gpstudio import load_model, run_study

rng = np.random.default_rng(0)
table = pd.DataFrame({"load": rng.uniform(0, 6, 300)})
expected = 50 * np.exp(1.5 * np.sin(table["load"]))
table["life"] = rng.exponential(expected)
result = run_study(
    table, "life", kernel="cauchy", likelihood="exponential", lang="en",
    cv_folds=2, curve_points=2, jobs=1, dpi=50,
)
(file,) = result.save("out").glob("*.pkl")
model = load_model(file)
assert np.array_equal(model.predict(table), result.model.predict(table))
assert np.median(np.abs(np.log(model.predict(table) / expected))) < 0.25
lower, upper = model.predict_interval(table)
assert 0.9 < np.mean((lower < table["life"]) & (table["life"] < upper)) < 0.99

Z, kernel = model.X_train_[:, 0], model.kernel_.k1
r = np.subtract.outer(Z, Z) / kernel.k2.length_scale
assert np.allclose(kernel(model.X_train_), kernel.k1.constant_value / (1 + r**2))
"""


def test_a_new_kernel_and_a_new_likelihood_take_one_file_and_one_line_each(tmp_path):
    files = re.findall(r"(?ms)^```python\n# (\w+\.py)\n(.*?)^```", PAGE)
    assert [name for name, _ in files] == ["cauchy.py", "exponential.py"]
    for name, code in files:
        (tmp_path / name).write_text(code, encoding="utf-8")
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)
    (report,) = tmp_path.glob("out/*/report.html")
    text = html.unescape(report.read_text(encoding="utf-8"))
    assert "Cauchy kernel" in text
    assert "exponential distribution" in text
    assert "Exponential" in re.sub("<[^>]*>", "", "".join(re.findall("(?s)<math.*?</math>", text)))
