"""Scores, as the papers define them. Each takes the truth first and gives a share, not a percentage.

`weights` says how often each row counts. With a shape of (draw, row) the result is a score for each
draw, which is how intervals are resampled. A score that is undefined, as on one class alone, is NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Score = Any  # a float, or (draw,) floats
Weights = Array | None


def accuracy(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    return _mean(np.asarray(truth) == np.asarray(predicted), weights)


def uar(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    """Average the recall of the classes that occur in the truth (Ryumina et al. 2023, eq. 12)."""
    hits, actual, _ = _tallies(truth, predicted, weights)
    return _over_classes(_ratio(hits, actual), actual > 0)


def weighted_f1(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    """Weigh each class's F1 by how often it occurs (Ryumina et al. 2023, eq. 8 and 9)."""
    hits, actual, called = _tallies(truth, predicted, weights)
    return _over_classes(_ratio(2 * hits, actual + called), actual)


def macro_f1(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    """Average the F1 of the classes in the truth. For (row, label) arrays, that of each label's presence."""
    if np.ndim(truth) == 1:
        hits, actual, called = _tallies(truth, predicted, weights)
    else:
        hits, actual, called = (tally[..., 1] for tally in _label_tallies(truth, predicted, weights))
    return _over_classes(_ratio(2 * hits, actual + called), actual > 0)


def mwa(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    """Average (TP N/P + TN) / 2N over the labels of (row, label) arrays (Ryumina et al. 2023, eq. 7).

    A value above 0 is present. NaN is unknown in the truth, and a wrong answer in the prediction.
    A label that is always or never present has no such score and is left out.
    """
    hits, actual, _ = _label_tallies(truth, predicted, weights)
    return _over_classes(_ratio(hits, actual).mean(axis=-1), actual.min(axis=-1) > 0)


def mwf1(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    """Average, over labels, the weighted F1 of present and absent. Arrays are as for `mwa`."""
    hits, actual, called = _label_tallies(truth, predicted, weights)
    return _over_classes(_over_classes(_ratio(2 * hits, actual + called), actual), actual.sum(axis=-1) > 0)


def auc(truth: ArrayLike, scores: ArrayLike, weights: Weights = None) -> Score:
    """Give the area under the ROC curve: the chance that a positive outscores a negative."""
    positives, negatives = _by_score(truth, scores, weights)
    beaten = negatives.cumsum(axis=-1) - negatives / 2
    return _ratio((positives * beaten).sum(axis=-1), positives.sum(axis=-1) * negatives.sum(axis=-1))


def equal_error_rate(truth: ArrayLike, scores: ArrayLike) -> float:
    """Give the error rate at the threshold where misses and false alarms are equally common."""
    positives, negatives = (np.r_[0, counts.cumsum()] for counts in _by_score(truth, scores, None))
    misses, alarms = _ratio(positives, positives[-1]), 1 - _ratio(negatives, negatives[-1])
    return float(np.interp(0, misses - alarms, misses))


def mae(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    errors = np.abs(np.asarray(truth, float) - np.asarray(predicted, float))
    return _mean(errors.reshape(len(errors), -1).mean(axis=1), weights)


def pearson(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    """Correlate the two. For (row, label) arrays, average each label's correlation, as MuSe does.

    A constant prediction scores 0, and a label whose truth is constant is left out.
    """
    covariance, true_variance, variance, _ = _moments(truth, predicted, weights)
    correlations = np.where(variance == 0, 0, _ratio(covariance, np.sqrt(true_variance * variance)))
    return _over_classes(correlations, true_variance > 0)


def ccc(truth: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> Score:
    """Give Lin's concordance correlation, with moments over n - 1 as MuSe 2022's scorer has them."""
    covariance, true_variance, variance, shift = _moments(truth, predicted, weights)
    return _ratio(2 * covariance, true_variance + variance + shift**2).mean(axis=-1)


def two_classes(scores: ArrayLike) -> Array:
    """Part sentiment scores into negative and non-negative.

    For the other convention, negative against positive, first drop the rows whose true score is 0.
    """
    return np.asarray(scores) >= 0


def seven_classes(scores: ArrayLike) -> Array:
    """Round sentiment scores to the nearest of -3 to 3, as most CMU-MOSEI papers do."""
    return np.clip(np.round(np.asarray(scores, float)), -3, 3)


def calibration(right: ArrayLike, confidence: ArrayLike, weights: Weights = None, bins: int = 10) -> Array:
    """Give each equal-width bin's count, mean confidence and accuracy, as (3, bin)."""
    confidence = np.asarray(confidence, float)
    inside = np.clip(np.ceil(confidence * bins) - 1, 0, bins - 1)[:, None] == np.arange(bins)
    counts = _sum(inside, weights)
    sums = (_sum(inside * np.asarray(values)[:, None], weights) for values in (confidence, right))
    return np.stack([counts, *(_ratio(total, counts) for total in sums)])


def expected_calibration_error(
    right: ArrayLike, confidence: ArrayLike, weights: Weights = None, bins: int = 10
) -> Score:
    """Average the gap between confidence and accuracy over equal-width bins (Guo et al. 2017, eq. 3)."""
    counts, claimed, achieved = calibration(right, confidence, weights, bins)
    return _over_classes(np.abs(claimed - achieved), counts)


def any_segment(probabilities: ArrayLike, threshold: float = 0.5) -> Array:
    """Call a label present if any of a clip's (segment, label) has it (Ryumina et al. 2023, eq. 13, 14)."""
    return np.max(probabilities, axis=0) >= threshold


def segment_vote(probabilities: ArrayLike) -> int:
    """Give the class that most segments choose (Ryumina et al. 2023, eq. 15); ties go to the likelier."""
    probabilities = np.asarray(probabilities)
    votes = np.bincount(probabilities.argmax(axis=1), minlength=probabilities.shape[1])
    return int(np.where(votes == votes.max(), probabilities.sum(axis=0), -np.inf).argmax())


def log_class_weights(counts: ArrayLike, alpha: float = 0.5) -> Array:
    """Weigh rare classes up and none down (Ryumina et al. 2023, eq. 4). Classes lie on the last axis."""
    counts = np.asarray(counts, float)
    return np.log(np.fmax(np.e, _ratio(alpha * counts.sum(axis=-1, keepdims=True), counts)))


def _sum(values: Array, weights: Weights) -> Array:
    return values.sum(axis=0) if weights is None else np.tensordot(weights, values.astype(float), 1)


def _mean(values: Array, weights: Weights) -> Score:
    return _ratio(_sum(values, weights), _sum(np.ones(values.shape), weights))


def _ratio(above: Array, below: Array) -> Score:
    return above / np.where(below == 0, np.nan, below)


def _over_classes(scores: Array, shares: Array) -> Score:
    return _ratio(np.where(shares > 0, scores * shares, 0).sum(axis=-1), shares.sum(axis=-1))


def _tallies(truth: ArrayLike, predicted: ArrayLike, weights: Weights) -> tuple[Array, ...]:
    """Count, for each class, the rows that are rightly given it, that have it, and that are given it."""
    classes = np.unique(np.asarray(truth))
    actual, called = (np.asarray(labels)[:, None] == classes for labels in (truth, predicted))
    return tuple(_sum(rows, weights) for rows in (actual & called, actual, called))


def _label_tallies(truth: ArrayLike, predicted: ArrayLike, weights: Weights) -> tuple[Array, ...]:
    """Count as `_tallies` does, for each label's absence and presence: (label, 2)."""
    arrays = (np.asarray(values, float) for values in (truth, predicted))
    actual, called = (np.stack([values <= 0, values > 0], axis=-1) for values in arrays)
    called &= actual.any(axis=-1, keepdims=True)
    return tuple(_sum(rows, weights) for rows in (actual & called, actual, called))


def _by_score(truth: ArrayLike, scores: ArrayLike, weights: Weights) -> tuple[Array, ...]:
    """Count the positives and the negatives at each distinct score, from the lowest up."""
    order = np.argsort(np.asarray(scores))
    firsts = np.unique(np.asarray(scores)[order], return_index=True)[1]
    positive = np.asarray(truth)[order] > 0
    counts = np.ones(len(order)) if weights is None else weights[..., order]
    return tuple(np.add.reduceat(counts * side, firsts, axis=-1) for side in (positive, ~positive))


def _moments(truth: ArrayLike, predicted: ArrayLike, weights: Weights) -> tuple[Array, ...]:
    """Give each label's covariance, two variances and difference of means, where its truth is known."""
    x, y = (np.array(values, float).reshape(len(np.asarray(values)), -1) for values in (truth, predicted))
    known = ~np.isnan(x)
    # Measuring from a value that occurs keeps the sums small, and a constant's variance exactly 0.
    first = known.argmax(axis=0), np.arange(x.shape[1])
    offset = x[first] - y[first]
    x, y = np.where(known, x - x[first], 0), np.where(known, y - y[first], 0)
    count = _sum(known, weights)
    mean_x, mean_y = (_ratio(_sum(values, weights), count) for values in (x, y))
    products = ((x * y, mean_x * mean_y), (x * x, mean_x**2), (y * y, mean_y**2))
    xy, xx, yy = (_ratio(_sum(values, weights) - count * means, count - 1) for values, means in products)
    return xy, np.maximum(xx, 0), np.maximum(yy, 0), mean_x - mean_y + offset
