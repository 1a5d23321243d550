import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import confusion_matrix, roc_auc_score

from gpstudio.study.agreement import taylor_statistics
from gpstudio.study.by_outcome import inputs_by_outcome
from gpstudio.study.clinical import choose_threshold, decisions, delong, net_benefit
from gpstudio.study.result import ClassPredictions

RANDOM = np.random.default_rng(0)
ACTUAL = RANDOM.random(90) < 0.35
FIRST = stats.norm.cdf(ACTUAL + RANDOM.normal(size=90) - 0.8).round(2)  # rounding makes ties
SECOND = np.clip(FIRST + RANDOM.normal(0, 0.25, 90), 0, 1).round(1)


def test_delong_agrees_with_the_papers_matrix_formula():
    kernels = [np.sign(p[ACTUAL][:, None] - p[~ACTUAL]) / 2 + 0.5 for p in (FIRST, SECOND)]
    S = sum(np.cov([k.mean(axis) for k in kernels]) / kernels[0].shape[1 - axis] for axis in (0, 1))
    aucs = [roc_auc_score(ACTUAL, p) for p in (FIRST, SECOND)]
    error = np.sqrt([1, -1] @ S @ [1, -1])
    own, other = delong(ACTUAL, {"a": FIRST, "b": SECOND}, np.arange(90))
    assert [own.auc.value, other.auc.value] == pytest.approx(aucs, abs=1e-12)
    assert own.auc.high - own.auc.value == pytest.approx(1.959964 * S[0, 0] ** 0.5, rel=1e-6)
    assert other.p_value == pytest.approx(
        2 * stats.norm.sf(abs(aucs[0] - aucs[1]) / error), rel=1e-10
    )
    assert (own.p_value, own.difference) == (None, None)


def test_copies_of_a_row_add_no_certainty_to_delongs_test():
    once = delong(ACTUAL, {"a": FIRST, "b": SECOND}, np.arange(90))
    tripled = [np.tile(each, 3) for each in (ACTUAL, FIRST, SECOND, np.arange(90))]
    thrice = delong(tripled[0], {"a": tripled[1], "b": tripled[2]}, tripled[3])
    assert thrice[1].p_value == pytest.approx(once[1].p_value)


def test_net_benefit_is_that_of_sensitivity_specificity_and_prevalence():
    for threshold in (0.1, 0.37, 0.8):
        (specificity, _), (_, sensitivity) = confusion_matrix(
            ACTUAL, threshold <= FIRST, normalize="true"
        )
        prevalence, odds = ACTUAL.mean(), threshold / (1 - threshold)
        expected = sensitivity * prevalence - (1 - specificity) * (1 - prevalence) * odds
        assert net_benefit(ACTUAL, FIRST, np.array([threshold])) == pytest.approx(
            [expected], abs=1e-12
        )


def test_taylors_statistics_obey_the_law_of_cosines():
    found = taylor_statistics(FIRST, 3 + SECOND)
    assert found.correlation == pytest.approx(stats.pearsonr(FIRST, SECOND).statistic)
    assert found.std == pytest.approx(stats.tstd(SECOND, ddof=0))
    sides = found.std**2 + FIRST.var() - 2 * found.std * FIRST.std() * found.correlation
    assert found.centred_rmse**2 == pytest.approx(sides)


def predicted(probability):
    both = np.column_stack([1 - probability, probability])
    return ClassPredictions(
        np.arange(90), ACTUAL.astype(int), both.argmax(1), both, np.zeros(90, bool)
    )


@pytest.fixture
def task(planned):
    def task(**options):
        frame = pd.DataFrame(
            {"normal": stats.norm.ppf(np.clip(FIRST, 0.01, 0.99)), "skewed": np.exp(9 * FIRST)}
        )
        frame["sex"] = np.where(SECOND > 0.4, "m", "f")
        frame["rare"] = np.where(np.arange(90) % 15, "no", "yes")
        return planned(
            frame.assign(y=ACTUAL.astype(int)), keep_together="none", **options
        ).prepared.task

    return task


def test_the_threshold_is_the_best_that_a_search_finds(task):
    def rates(threshold):
        return (threshold <= FIRST[ACTUAL]).mean(), (threshold > FIRST[~ACTUAL]).mean()

    youden, _ = choose_threshold(task(), predicted(FIRST))
    assert sum(rates(youden)) == pytest.approx(max(sum(rates(t)) for t in FIRST))
    cautious, _ = choose_threshold(task(min_sensitivity=0.9), predicted(FIRST))
    assert rates(cautious) == max(
        (rates(t) for t in FIRST if rates(t)[0] >= 0.9), key=lambda r: r[1]
    )


def test_an_operating_point_counts_as_scikit_learn_does(task):
    point = decisions(task(), (0.3, "given"), predicted(FIRST), None, {}).points[0]
    (tn, fp), (fn, tp) = confusion_matrix(ACTUAL, FIRST >= 0.3)
    assert point.counts == {"tp": tp, "fn": fn, "fp": fp, "tn": tn}
    expected = stats.binomtest(tn, tn + fp).proportion_ci(method="wilsoncc")
    rate = point.rates["specificity"]
    assert (rate.low, rate.high) == pytest.approx(expected, abs=1e-9)
    assert point.rates["ppv"].value == pytest.approx(tp / (tp + fp))


def test_each_input_gets_the_test_that_suits_it(task):
    X = task().X
    normal, skewed, sex, rare = inputs_by_outcome(task())
    assert [each.test for each in (normal, skewed, sex, rare)] == [
        "welch",
        "mann-whitney",
        "chi-squared",
        "fisher",
    ]
    by_class = X.groupby(ACTUAL)
    assert normal.statistics[0, 1:, :2] == pytest.approx(
        by_class["normal"].agg(["mean", "std"]).to_numpy()
    )
    assert skewed.statistics[0, 1:, 0] == pytest.approx(by_class["skewed"].median())
    counts = pd.crosstab(X["sex"], ACTUAL)
    assert sex.statistics[:, 1:, 0].tolist() == counts.to_numpy().tolist()
    (a, b), (c, d) = counts.to_numpy()
    chi = 90 * (a * d - b * c) ** 2 / ((a + b) * (c + d) * (a + c) * (b + d))
    assert sex.p_value == pytest.approx(stats.chi2.sf(chi, 1))
