"""What a study did, where no one field of its result says so."""

from gpstudio.study.result import StudyResult


def input_kinds(result: StudyResult) -> set[str]:
    fitted = result.model.preprocessor_
    return {fitted.columns[place].kind for place in fitted.used}


def distinct_rows(result: StudyResult) -> int:
    """The training rows whose inputs still differ after preprocessing."""
    return int((~result.processed.iloc[result.split.train].duplicated()).sum())


def classes_fitted_apart(result: StudyResult) -> bool:
    return any(each.label is not None for each in result.summary.hyperparameters)


def has_replicates(result: StudyResult) -> bool:
    return distinct_rows(result) < len(result.split.train)
