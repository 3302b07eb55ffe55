import numpy as np
import pytest
from scipy import optimize, stats
from sklearn import metrics as reference

from mien import metrics


@pytest.fixture(params=range(5))
def random(request):
    return np.random.default_rng(request.param)


def test_class_scores_match_scikit_learn(random):
    truth = random.choice(["anger", "fear", "neutral"], 200, p=[0.6, 0.3, 0.1])
    predicted = np.where(random.random(200) < 0.5, truth, random.choice(["anger", "calm", ""], 200))
    classes = {"labels": np.unique(truth)}
    assert metrics.accuracy(truth, predicted) == pytest.approx(reference.accuracy_score(truth, predicted))
    for ours, theirs, average in (
        (metrics.uar, reference.recall_score, "macro"),
        (metrics.macro_f1, reference.f1_score, "macro"),
        (metrics.weighted_f1, reference.f1_score, "weighted"),
    ):
        assert ours(truth, predicted) == pytest.approx(theirs(truth, predicted, average=average, **classes))


def test_multilabel_scores_match_scikit_learn(random):
    truth = random.choice([0, 0, 0, 1 / 3, 2], (150, 6))
    predicted = random.random((150, 6)) < 0.2 + 0.3 * (truth > 0)
    pairs = list(zip(truth.T > 0, predicted.T, strict=True))
    balanced = [reference.balanced_accuracy_score(*pair) for pair in pairs]
    weighted = [reference.f1_score(*pair, average="weighted") for pair in pairs]
    assert metrics.mwa(truth, predicted) == pytest.approx(np.mean(balanced))
    assert metrics.mwf1(truth, predicted) == pytest.approx(np.mean(weighted))
    macro = reference.f1_score(truth > 0, predicted, average="macro")
    assert metrics.macro_f1(truth, predicted) == pytest.approx(macro)


def test_mwa_is_equation_seven():
    truth, predicted = [[1], [1], [0], [0], [0], [0]], [[1], [0], [0], [0], [0], [1]]
    assert metrics.mwa(truth, predicted) == pytest.approx((1 * 4 / 2 + 3) / (2 * 4))
    assert metrics.mwa(truth, np.zeros((6, 1))) == 0.5


def test_unknown_truth_is_left_out_and_a_missing_answer_is_wrong():
    assert metrics.mwa([[1], [0], [np.nan]], [[1], [0], [1]]) == 1
    assert metrics.mwf1([[1], [0], [np.nan]], [[1], [0], [1]]) == 1
    assert metrics.mwa([[1], [0]], [[1], [np.nan]]) == 0.5
    assert metrics.pearson([1, 2, np.nan, 3], [2, 4, 100, 6]) == pytest.approx(1)


def test_auc_and_equal_error_rate_match_the_roc_curve(random):
    truth = random.random(300) < 0.3
    scores = (truth + random.normal(size=300)).round(1)
    assert metrics.auc(truth, scores) == pytest.approx(reference.roc_auc_score(truth, scores))
    alarms, hits, _ = reference.roc_curve(truth, scores)
    crossing = optimize.brentq(lambda rate: 1 - rate - np.interp(rate, alarms, hits), 0, 1)
    assert metrics.equal_error_rate(truth, scores) == pytest.approx(crossing)


def test_regression_scores_match_their_references(random):
    truth = random.normal(1000, 1, (80, 3))
    predicted = truth * 0.999 + random.normal(size=(80, 3))
    assert metrics.pearson(truth, predicted) == pytest.approx(stats.pearsonr(truth, predicted)[0].mean())
    assert metrics.mae(truth, predicted) == pytest.approx(reference.mean_absolute_error(truth, predicted))
    x, y = truth[:, 0], predicted[:, 0]
    moments = np.cov(x, y)
    assert metrics.ccc(x, y) == pytest.approx(
        2 * moments[0, 1] / (moments.trace() + (x.mean() - y.mean()) ** 2)
    )


def test_undefined_scores_are_nan_without_warnings(recwarn):
    assert np.isnan(metrics.auc([1, 1], [0.2, 0.3]))
    assert np.isnan(metrics.mwa([[0], [0]], [[0], [1]]))
    assert np.isnan(metrics.pearson([0.1] * 3, [1, 2, 3]))
    assert np.isnan(metrics.uar([], []))
    assert metrics.pearson([1, 2, 3], [0.1] * 3) == 0
    assert not recwarn


def test_sentiment_classes():
    assert metrics.two_classes([-0.33, 0, 2]).tolist() == [False, True, True]
    assert metrics.seven_classes([-3.7, -0.67, 0.33, 1.67]).tolist() == [-3, -1, 0, 2]


def test_calibration_error_of_a_worked_example():
    right, confidence = [1, 1, 1, 0, 0, 0], [0.95, 0.95, 1.0, 0.94, 0.25, 0.25]
    assert metrics.expected_calibration_error(right, confidence) == pytest.approx(4 / 6 * 0.21 + 2 / 6 * 0.25)


def test_segment_rules():
    assert metrics.any_segment([[0.5, 0.49, 0.1], [0.1, 0.49, 0.9]]).tolist() == [True, False, True]
    assert metrics.segment_vote([[0.4, 0.35, 0.25], [0.4, 0.35, 0.25], [0, 1, 0]]) == 0
    assert metrics.segment_vote([[0.4, 0.35, 0.25], [0, 1, 0]]) == 1


def test_log_class_weights():
    assert metrics.log_class_weights([900, 90, 10, 0]) == pytest.approx([1, np.log(500 / 90), np.log(50), 1])
    assert metrics.log_class_weights([900, 10], alpha=0).tolist() == [1, 1]


@pytest.mark.parametrize(
    "name",
    "accuracy uar weighted_f1 macro_f1 mwa mwf1 auc mae pearson ccc expected_calibration_error".split(),  # noqa: SIM905
)
def test_weights_are_the_same_as_repeating_rows(name, random):
    shape = (40, 3) if name in ("mwa", "mwf1", "pearson") else 40
    truth, predicted = random.integers(0, 2, shape), random.integers(0, 3, shape) / 2
    weights = random.integers(0, 3, (4, 40))
    score = getattr(metrics, name)
    repeated = [score(truth.repeat(draw, axis=0), predicted.repeat(draw, axis=0)) for draw in weights]
    assert score(truth, predicted, weights) == pytest.approx(repeated)
