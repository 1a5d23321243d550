"""The only classes that a saved model may hold: their names in the file, and where they live.

A class may move or be renamed if its name in the file stays. Changing its fields needs a default
for the new ones, or a new format version with a migration.
"""


def _within(module: str, prefix: str, *names: str) -> dict[str, str]:
    return {f"{prefix}.{name}": f"{module}.{name}" for name in names}


_ENGINE = "gpstudio.engine"
_ESTIMATORS = "gpstudio.estimators"
_CLASSIFICATION = f"{_ESTIMATORS}.classification"

STORED_CLASSES = {
    **_within("gpstudio.locales", "text", "Message"),
    **_within(f"{_ENGINE}.arrays", "engine", "Observations"),
    **_within(f"{_ENGINE}.coordinates", "engine", "Circular", "Scaled", "Warped"),
    **_within(f"{_ENGINE}.families", "engine", "Matern", "RationalQuadratic", "SineSquared"),
    **_within(f"{_ENGINE}.posterior", "engine", "DensePosterior"),
    **_within(f"{_ENGINE}.vecchia.posterior", "engine", "VecchiaPosterior"),
    **_within(f"{_ENGINE}.low_rank", "engine", "Features", "LowRankPosterior"),
    **_within(f"{_ENGINE}.terms", "engine", "Constant", "Linear", "Stationary", "White"),
    **_within(f"{_ENGINE}.terms", "engine", "Power", "Product", "Sum"),
    **_within("gpstudio.kernels.added", "kernel", "OnColumns", "Periodic", "Polynomial"),
    **_within("gpstudio.kernels.added", "kernel", "RationalQuadratic"),
    **_within("sklearn.gaussian_process.kernels", "sklearn", "Exponentiation", "Product", "Sum"),
    **_within("sklearn.gaussian_process.kernels", "sklearn", "ConstantKernel", "WhiteKernel"),
    **_within("sklearn.gaussian_process.kernels", "sklearn", "DotProduct", "ExpSineSquared"),
    **_within("sklearn.gaussian_process.kernels", "sklearn", "Matern", "RBF", "RationalQuadratic"),
    **_within("gpstudio.preprocessing.columns", "inputs", "Column"),
    **_within("gpstudio.preprocessing.encoding", "inputs", "Encoder"),
    **_within("gpstudio.preprocessing.settings", "inputs", "Preprocessing"),
    **_within("gpstudio.preprocessing.domain", "inputs", "Domain"),
    **_within("gpstudio.preprocessing.preprocessor", "inputs", "Preprocessor"),
    **_within("gpstudio.preprocessing.reduction", "inputs", "KernelProjection", "Projection"),
    **_within(f"{_ESTIMATORS}.blueprint", "model", "Inputs"),
    **_within(f"{_ESTIMATORS}.replicates", "model", "Measurements"),
    **_within(f"{_ESTIMATORS}.summary", "model", "Candidate", "Structure"),
    **_within(f"{_ESTIMATORS}.regressor", "regression", "GaussianProcessRegressor"),
    **_within(f"{_ESTIMATORS}.regression.model", "regression", "NoiseModel", "Regression"),
    **_within(f"{_ESTIMATORS}.regression.noise_curve", "regression", "NoiseCurve"),
    **_within(f"{_ESTIMATORS}.regression.predictive", "regression", "ResidualShape", "TargetScale"),
    **_within(f"{_ESTIMATORS}.regression.separate", "regression", "SeparateRegressions"),
    **_within(f"{_ESTIMATORS}.regression.written", "regression", "TrainingSet"),
    **_within(f"{_ESTIMATORS}.regression.written", "regression", "WrittenRegression"),
    **_within(f"{_ESTIMATORS}.classifier", "classification", "GaussianProcessClassifier"),
    **_within(f"{_CLASSIFICATION}.calibration", "classification", "Calibration"),
    **_within(f"{_CLASSIFICATION}.model", "classification", "Classification"),
    **_within(f"{_CLASSIFICATION}.targets", "classification", "Classes"),
    **_within(f"{_CLASSIFICATION}.written", "classification", "LabelledRows"),
    **_within(f"{_CLASSIFICATION}.written", "classification", "WrittenClassification"),
}
