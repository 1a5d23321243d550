"""From a table to a frozen `StudyResult`: splits, metrics, baselines, explanations, findings."""
