"""Accuracy intervals and calibration."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z_95 = 1.959964


def accuracy_interval(correct: ArrayLike) -> tuple[float, float, float]:
    """The share that is correct, and the two ends of its 95% Wilson interval."""
    hits = np.asarray(correct, bool)
    count, share = hits.size, float(hits.mean())
    shrink = 1 + Z_95**2 / count
    centre = (share + Z_95**2 / (2 * count)) / shrink
    reach = Z_95 * float(np.sqrt(share * (1 - share) / count + Z_95**2 / (4 * count**2))) / shrink
    return share, min(max(centre - reach, 0.0), share), max(min(centre + reach, 1.0), share)


def describe_accuracy(correct: ArrayLike) -> str:
    accuracy, low, high = accuracy_interval(correct)
    right = np.count_nonzero(correct)
    return f"{accuracy:.2%} ({right:,} right; 95% interval {low:.1%} to {high:.1%})"


def paired_gap(first: ArrayLike, second: ArrayLike) -> tuple[float, float]:
    """How much more often `first` is right on the same pictures, and the 95% margin of that."""
    gaps = np.asarray(first, float) - np.asarray(second, float)
    return float(gaps.mean()), Z_95 * float(gaps.std() / np.sqrt(gaps.size))


def reliability(
    confidence: ArrayLike, correct: ArrayLike, bins: int = 15
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.intp]]:
    """Mean confidence, accuracy and count in each occupied bin of equal width."""
    stated, hits = np.asarray(confidence, float), np.asarray(correct, float)
    which = np.minimum((stated * bins).astype(int), bins - 1)
    counts = np.bincount(which, minlength=bins)
    used = counts > 0
    mean_stated, accuracy = (
        np.bincount(which, v, bins)[used] / counts[used] for v in (stated, hits)
    )
    return mean_stated, accuracy, counts[used]


def calibration_error(confidence: ArrayLike, correct: ArrayLike) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy."""
    stated, accuracy, counts = reliability(confidence, correct)
    return float(np.average(np.abs(stated - accuracy), weights=counts))


def accuracy_by_coverage(
    confidence: ArrayLike, correct: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each threshold, surest first: the share that is answered, and the accuracy on it."""
    _, which, counts = np.unique(-np.asarray(confidence), return_inverse=True, return_counts=True)
    answered = counts.cumsum()
    right = np.bincount(which, np.asarray(correct, float)).cumsum()
    return answered / answered[-1], right / answered


def coverage(confidence: ArrayLike, correct: ArrayLike, accuracy: float = 0.98) -> float:
    """The largest share that a threshold answers while staying that accurate."""
    shares, accuracies = accuracy_by_coverage(confidence, correct)
    return float(shares[accuracies >= accuracy].max(initial=0))
