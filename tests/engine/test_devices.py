"""The GPU's code, on CPU tensors that are held to a GPU's rules."""

import pickle
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import kernels as sk

from gpstudio import (
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    GPStudioError,
    kernels,
    save_model,
)
from gpstudio.engine.arrays import Observations
from gpstudio.engine.devices import CPU, device_named
from gpstudio.engine.doubt import Doubt
from gpstudio.engine.groups import leave_groups_out
from gpstudio.engine.posterior import condition
from gpstudio.engine.sites import Outcomes
from gpstudio.gp.inference import dense
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.gp.likelihoods.base import Observed
from gpstudio.gp.likelihoods.labels import Logistic, Probit
from gpstudio.gp.optimizer import Optimizer
from gpstudio.gp.summary import Structure
from gpstudio.kernels.translation import translate
from gpstudio.preprocessing import fit_preprocessor
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.kernels import Priors, build_kernel

torch = pytest.importorskip("torch")
pytest.importorskip("array_api_compat")

SIDE = 48  # every tile here is at least so long both ways, and no per-row array so wide
# Several tiles and strips each way, which do not line up.
DEVICE = replace(device_named("torch:cpu"), tile_height=SIDE, tile_entries=SIDE * 96, strip=40)


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    X[1], X[-1] = X[0], X[0] + 1e-7  # near pairs take a path of their own
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=rows)


X, y = table(3 * SIDE)
NEW = np.vstack([table(SIDE - 1, seed=1)[0], X[:1]])


def leaves(value):
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


class Rules(torch.overrides.TorchFunctionMode):
    """CPU tensors mix freely with NumPy's arrays and with each other, and a GPU's do not."""

    def __init__(self):
        super().__init__()
        self.crossed, self.fetched = [], None

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, given = function.__name__, list(leaves([args, kwargs or {}]))
        assert name not in ("__array__", "__dlpack__", "tolist", "data_ptr"), "a hidden crossing"
        assert name != "numpy" or args[0] is self.fetched, "a hidden crossing"
        assert name == "asarray" or not any(isinstance(a, np.ndarray) for a in given), "mixed"
        result = function(*args, **(kwargs or {}))
        for tensor in (each for each in leaves(result) if isinstance(each, torch.Tensor)):
            assert not tensor.is_meta, "made with no device"
            assert tensor.dtype != torch.float32, "single precision"
        moves = name == "to" and any(isinstance(a, str | torch.device) for a in given)
        if moves or name == "cpu" or (name == "asarray" and not torch.is_tensor(args[0])):
            self.crossed.append(tuple(result.shape))
            self.fetched = result
        return result

    @property
    def tile_sized(self):
        return [
            s for s in self.crossed if sum(side >= SIDE for side in s) > 1 or max((0, *s)) > 5e3
        ]


@contextmanager
def strictly():
    """A tensor that names no device lands on one that holds no numbers."""
    with torch.device("meta"), Rules() as rules:
        yield rules


@pytest.mark.parametrize(
    "slip",
    [
        np.exp,
        lambda tile: np.ones(SIDE) @ np.asarray(tile),
        lambda tile: tile * np.ones(SIDE),
        lambda tile: tile[np.arange(3)],
        lambda tile: tile.numpy(),
        lambda tile: tile + torch.ones(SIDE, dtype=torch.float64),
        lambda tile: (tile > 0) * 0.5,
        DEVICE.get,
        lambda tile: DEVICE.get(tile.ravel().repeat(3)),
        lambda tile: DEVICE.put(np.eye(SIDE)),
    ],
)
def test_the_strict_check_sees_what_a_gpu_would_refuse_or_copy(slip):
    def checked():
        with strictly() as rules:
            slip(DEVICE.ones((SIDE, SIDE)))
        assert not rules.tile_sized

    with pytest.raises((AssertionError, RuntimeError, TypeError)):
        checked()


STRUCTURES = {
    "everything": Structure(
        "matern", 2.5, ard=True, warped=True, trend=True, detail=True, periodic="x1", nugget=True
    ),
    "rbf": Structure("rbf"),
    "rq": Structure("rq", ard=True),
    "poly": Structure("poly"),
    "dot": Structure("dot"),
    "ranks": Structure("matern", 1.5, ard=True, view="ranks", additive=True),
    "steps": Structure("matern", 1.5, ard=True, view="steps"),
    "projection": Structure("matern", 2.5, ard=True, view="projection"),
}
OBJECTS = {
    **{f"matern-{nu}": 2.0 * sk.Matern([1.0, 2.0], nu=nu) for nu in (0.5, 0.8, 1.5, 3.7, np.inf)},
    "short-scales": sk.RBF([1e-2, 1.0]),
    "constant": sk.ConstantKernel(),
    "root": (sk.RBF(0.05) * sk.RationalQuadratic()) ** 0.5,
    "sine": kernels.OnColumns(sk.ExpSineSquared(1.0, 3.0), [0]) + sk.DotProduct() ** 2,
    "periodic": kernels.Periodic([1.0, 2.0], [3.0, 4.0]) * kernels.Polynomial(3, 0.5) * 0.01,
}


def kernel_named(name):
    if name in OBJECTS:
        return translate(OBJECTS[name] + sk.WhiteKernel(0.2), X)[0]
    inputs = Inputs.of(fit_preprocessor(X, y, None, classification=False), X)
    kernel = build_kernel(STRUCTURES[name], inputs, Priors(period=1.7, nugget_reach=0.01))
    return kernel.at(kernel.centre + 0.2 * np.random.default_rng(1).normal(size=len(kernel.centre)))


def observed(how, X, y):
    each = np.arange(len(y))
    if how == "regression":
        return Observed(Observations(X, y, 0.01, np.linspace(0.5, 2, len(y))), each)
    rows, likelihood = Observations(X, 0 * y), Probit() if how == "ep" else Logistic()
    return Observed(rows, each, (Outcomes(likelihood, rows, each, np.sign(y), np.ones(len(y))),))


def inference(how, device):
    return dense.Dense("laplace" if how == "laplace" else "ep", device=device)


def results(kernel, how, device):
    objective = inference(how, device).marginal_likelihood(
        kernel.term, observed(how, X, y), kernel.theta
    )
    value = objective(kernel.theta)
    gradient, curvature = value.derivatives()
    [latent] = value.latents(left_out=True)
    posterior = latent.posterior
    root = np.eye(len(kernel.theta))[:, :SIDE:2]
    return {
        "likelihood": value.value,
        "gradient": gradient,
        "curvature": curvature,
        "mean": posterior.mean(NEW),
        **{f"latent {name}": part for name, part in vars(posterior.latent(NEW)).items()},
        **{f"left-out {name}": part for name, part in vars(latent.left_out).items()},
        "doubt": Doubt(posterior, 0.1 * root).variance(NEW),
    }


def assert_same(found, expected):
    for name, values in expected.items():
        assert isinstance(found[name], np.ndarray | float)
        np.testing.assert_allclose(found[name], values, rtol=1e-8, atol=1e-8, err_msg=name)


@pytest.mark.parametrize(
    ("name", "how"),
    [(name, how) for name in STRUCTURES | OBJECTS for how in ("regression", "ep")]
    + [("rq", "laplace")],
)
def test_every_kernel_agrees_with_numpy_and_no_tile_leaves_the_device(name, how):
    kernel = kernel_named(name)
    with strictly() as rules:
        found = results(kernel, how, DEVICE)
    assert rules.crossed
    assert not rules.tile_sized
    assert_same(found, results(kernel, how, CPU))


def test_groups_joint_predictions_several_targets_and_jitter_agree():
    kernel, groups = kernel_named("rq"), [np.arange(len(y)) % 2, np.arange(len(y)) // 5]

    def results(device):
        data = Observations(X, np.column_stack([y, y**2]))
        posterior = condition(kernel.term, kernel.theta, data, device=device)
        parts = {
            "groups": leave_groups_out(posterior, groups),
            "one": posterior.leave_one_out(),
            "some": posterior.given(data).left_out(np.arange(0, len(y), 2)),
        }
        found = {f"{k} {name}": v for k, part in parts.items() for name, v in vars(part).items()}
        line = translate(sk.DotProduct(), X)[0]
        jitter = condition(line.term, line.theta, data, device=device).jitter
        assert 0 < jitter < 1e-9
        return found | {"joint": posterior.joint(NEW[:9])[1]}

    with strictly() as rules:
        found = results(DEVICE)
    assert not rules.tile_sized
    assert_same(found, results(CPU))


@pytest.mark.parametrize("how", ["regression", "ep"])
def test_learning_and_predicting_hold_one_matrix_on_the_device_and_none_in_numpy(how):
    n, device = 720, replace(DEVICE, tile_height=120, tile_entries=120 * 120, strip=120)
    kernel, (X, y) = translate(sk.Matern([9.0, 9.0], nu=2.5) + sk.WhiteKernel(), NEW)[0], table(n)
    method, data = inference(how, device), observed(how, X, y)
    optimizer = Optimizer(1.0, max_steps=2, bounds=kernel.bounds)
    tracemalloc.start()
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        [latent] = method.learn(kernel.term, data, kernel.theta, optimizer, None).objective.latents(
            left_out=True
        )
        leave_groups_out(latent.posterior, [np.arange(n) % 4])
        Doubt(latent.posterior, np.eye(3)).variance(NEW)
        latent.posterior.latent(NEW)
    _, in_numpy = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    events = sorted(profile.kineto_results.events(), key=lambda event: event.start_ns())
    peak = np.cumsum([event.nbytes() for event in events if event.name() == "[memory]"]).max()
    assert 1 < peak / (8 * n * n) < 1.5
    assert in_numpy / (8 * n * n) < 0.15


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (GaussianProcessRegressor(), y[:40]),
        (GaussianProcessRegressor(sk.RBF() + sk.WhiteKernel()), y[:40]),
        (GaussianProcessClassifier("rbf"), np.digitize(y[:40], [-0.5, 0.5])),
        (GaussianProcessClassifier(sk.RBF()), y[:40] > 0),
    ],
    ids=["automatic", "kernel-object", "classes", "laplace"],
)
def test_estimators_give_the_same_model(model, target):
    def predictions(device):
        fitted = clone(model).set_params(device=device).fit(X[:40], target)
        assert fitted._models[0].gp.posterior.device.name == device
        if hasattr(fitted, "predict_proba"):
            return [fitted.predict_proba(NEW)]
        return [*fitted.predict(NEW, return_std=True), fitted.L_]

    with strictly():
        found = predictions("torch:cpu")
    for ours, expected in zip(found, predictions("cpu"), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_a_study_passes_its_device_on(clean_table, small_study, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(GPStudioError, match="finds no CUDA GPU"):
        small_study(clean_table(30), device="cuda")


WITHOUT_TORCH = """
import pickle, sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
import numpy as np, gpstudio
X, expected, pickled = pickle.load(sys.stdin.buffer)
saved = gpstudio.load_model(sys.argv[1])
for model in saved, pickle.loads(pickled):
    assert model.device == "cuda"
    np.testing.assert_allclose(model.predict(X, return_std=True), expected, atol=1e-8)
    model.update(X[:2], [0.1, 0.1])
try:
    saved.fit(X, X[:, 0])
except gpstudio.GPStudioError as error:
    print(error.message.key)
saved.predict(X)
"""


def test_a_saved_or_pickled_model_predicts_without_torch(tmp_path):
    model = GaussianProcessRegressor("rbf", device="torch:cpu").fit(X[:40], y[:40])
    expected = model.predict(NEW, return_std=True)
    save_model(model.set_params(device="cuda"), tmp_path / "model.pkl")
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "model.pkl"]
    given = pickle.dumps((NEW, expected, pickle.dumps(model)))
    done = subprocess.run(command, input=given, capture_output=True)
    assert done.stdout.strip() == b"device.no-torch", done.stderr.decode()
    assert done.returncode == 0


class Custom(sk.RBF):
    def __call__(self, X, Y=None, eval_gradient=False):
        raise AssertionError("work was begun")


@pytest.mark.parametrize("estimator", [GaussianProcessRegressor, GaussianProcessClassifier])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"device": "gpu"}, "'cuda'"),
        ({"device": "cuda"}, "finds no CUDA GPU"),
        ({"device": "torch:cpu", "kernel": Custom()}, "Custom runs through its own code"),
        ({"device": "torch:cpu", "method": "vecchia"}, "only the method"),
        ({"device": "torch:cpu"}, r"rows needs 0\.0 GB of memory on the device"),
    ],
)
def test_what_cannot_run_is_refused_before_any_work(estimator, arguments, words, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(type(DEVICE), "_free_bytes", lambda self: 1000)
    monkeypatch.delattr(type(DEVICE), "_strips")
    with pytest.raises(GPStudioError, match=words):
        estimator(**arguments).fit(X, (y > 0).astype(int))


def test_a_gpu_stays_exact_for_longer_if_it_has_the_memory(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (10e9, 24e9))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: 8e9)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda: 2e9)
    assert choose_inference("auto", 40_000, 8, device="cuda").device.name == "cuda"
    for rows, device in (40_001, "cuda"), (3001, "torch:cpu"):
        chosen = choose_inference("auto", rows, 8, device=device)
        assert (chosen.name, chosen.device) == ("vecchia", CPU)
    with pytest.raises(GPStudioError, match=r"needs 40\.5 GB .* 16\.0 GB is free"):
        choose_inference("auto", 40_000, 8, device="cuda", latents=3)


@pytest.mark.parametrize("how", ["regression", "ep"])
def test_subsets_save_steps_on_all_the_rows_and_leave_a_good_start_alone(how, monkeypatch):
    monkeypatch.setattr(dense, "_FEWEST_WARM_ROWS", 20)
    sizes, device = [], device_named("torch:cpu")
    kernel = translate(0.2 * sk.RBF([0.3, 0.3]) + sk.WhiteKernel(1.0), X)[0]
    data, factorize = observed(how, *table(320)), type(device).factorize
    optimizer = Optimizer(0.05, bounds=np.full((4, 2), [-5.0, 4.0]))
    monkeypatch.setattr(
        type(device), "factorize", lambda self, K: sizes.append(len(K)) or factorize(self, K)
    )

    def learn(start):
        sizes.clear()
        return inference(how, device).learn(kernel.term, data, start, optimizer, None), sizes[:]

    warm, warm_sizes = learn(kernel.theta)
    _, again_sizes = learn(warm.theta)
    monkeypatch.setattr(dense, "_WARM_SHARES", ())
    cold, cold_sizes = learn(kernel.theta)
    assert list(dict.fromkeys(warm_sizes)) == [20, 80, 320]
    assert warm.value > cold.value - 0.5
    assert again_sizes.count(320) < warm_sizes.count(320) < cold_sizes.count(320)
