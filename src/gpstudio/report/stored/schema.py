"""The records of a stored study, and their keys.

Every later release must read these, so a name or key here never changes its meaning. To rename
a class, change only the class that its record names. To rename a field, write `key=field`. A new
field needs a key here and a default in its class. Any other change needs a new VERSION, and a
step in `read_study` that brings the plain JSON of the one before up to it.
"""

from gpstudio.preprocessing import MistypedCell
from gpstudio.study import result

VERSION = 1

RECORDS: dict[str, tuple[type, str]] = {
    "auc-test": (result.AucTest, "name auc difference p_value"),
    "band": (result.Band, "column grid mean lower upper"),
    "baseline": (result.Baseline, "name cv test train_rows difference verdict train points"),
    "borrowing": (
        result.Borrowing,
        "overlaps in_folds apart test_pairing cv_pairing given_measured",
    ),
    "class-curves": (
        result.ClassCurves,
        "label auc ap prevalence roc_false_positive roc_true_positive pr_recall pr_precision "
        "thresholds threshold_precision threshold_recall threshold_f1 calibration_predicted "
        "calibration_observed calibration_counts",
    ),
    "class-diagnostics": (
        result.ClassDiagnostics,
        "confusion per_class averages curves train_counts test_counts confidence hit_rate verdict",
    ),
    "class-predictions": (
        result.ClassPredictions,
        "rows truth predicted probabilities extrapolated distance",
    ),
    "class-scores": (result.ClassScores, "label support metrics"),
    "clinical": (result.Clinical, "inputs decisions"),
    "column-summary": (
        result.ColumnSummary,
        "name kind count blanks distinct statistics most_common",
    ),
    "comparison": (result.Comparison, "metric rows gp_loss baselines description"),
    "coverage": (result.Coverage, "levels observed low high rows at_level verdict"),
    "cross-validation": (
        result.CrossValidation,
        "scheme folds repeats mean std pooled fold_numbers sampling description",
    ),
    "dataset": (
        result.Dataset,
        "frame source_rows target features task y classes positive rows_without_target left_out "
        "censored mistyped",
    ),
    "decisions": (result.Decisions, "threshold rule points thresholds net_benefit treat_all aucs"),
    "description": (result.Description, "columns correlated correlation"),
    "detailed-explanations": (
        result.DetailedExplanations,
        "dependence cases interactions surfaces",
    ),
    "effect": (result.Effect, "column kind grid labels mean lower upper"),
    "estimate": (result.Estimate, "value low high"),
    "evaluation": (result.Evaluation, "predictions metrics intervals"),
    "explanations": (result.Explanations, "permutation effects surface shap sobol notes"),
    "finding": (result.Finding, "code severity message remedy evidence"),
    "fold": (result.Fold, "number repeat train_rows evaluation"),
    "given-measured": (result.GivenMeasured, "rows rmse_without rmse coverage"),
    "input-by-outcome": (
        result.InputByOutcome,
        "column summary levels statistics blanks test p_value",
    ),
    "interactions": (result.Interactions, "pairs strength share rows"),
    "interpolation": (result.Interpolation, "columns metrics coverage"),
    "learning-curve": (
        result.LearningCurve,
        "metric sizes train_mean train_std validation_mean validation_std sampling description",
    ),
    "mistyped-cell": (MistypedCell, "row column value"),
    "operating-point": (result.OperatingPoint, "part threshold counts rates"),
    "overlap": (result.Overlap, "quantity rows correlation"),
    "pairing": (result.Pairing, "paired rows"),
    "permutation": (result.Permutation, "metric columns mean std repeats sampling"),
    "quantity": (result.Quantity, "name column level"),
    "regression-diagnostics": (
        result.RegressionDiagnostics,
        "histogram_edges histogram_counts normal_quantiles residual_quantiles test_coverage "
        "cv_coverage coverage band interpolation",
    ),
    "regression-predictions": (
        result.RegressionPredictions,
        "rows truth mean residual std lower upper crps log_density covered extrapolated distance "
        "standardised censored",
    ),
    "repeated-splits": (result.RepeatedSplits, "seeds metrics"),
    "sampling": (result.Sampling, "used available"),
    "shap": (result.Shap, "columns rows labels values base background_rows exact"),
    "sobol": (result.Sobol, "columns first total samples"),
    "source": (result.Source, "frame source_rows notes name units"),
    "split": (result.Split, "scheme train test stratified description question"),
    "study": (
        result.StudyResult,
        "options source test_source data split processed train test cv learning_curve "
        "diagnostics comparison explanations description findings notes groups version "
        "borrowing repeats details clinical",
    ),
    "surface": (result.Surface, "columns kinds x y mean label"),
}


def attributes(record: str) -> dict[str, str]:
    """The field that each of a record's keys stands for."""
    return {
        entry.partition("=")[0]: entry.rpartition("=")[2] for entry in RECORDS[record][1].split()
    }
