"""Fitting the weights of the evidence, as a conditional logit.

Of a pair's trials, each is the right one with a chance in proportion to its odds. That none is right has the odds 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from voxlume.kernels.interface import Array

RIDGE = 0.02  # on the squared weights, but for the constant's


class PairTrials(NamedTuple):
    """The trials of one pair."""

    evidence: Array  # (trials, figures); the first figure is the constant
    is_right: Array  # several trials may end at the right pose, or none


def fit_weights(examples: Sequence[PairTrials]) -> Array:
    """Those under which the right trials are likeliest."""
    most_trials = max(len(example.is_right) for example in examples)
    figures = examples[0].evidence.shape[1]
    # The last choice, whose evidence stays 0, is that none is right.
    evidence = np.zeros((len(examples), most_trials + 1, figures))
    is_choice = np.zeros(evidence.shape[:2], bool)
    is_right = np.zeros(evidence.shape[:2], bool)
    for index, example in enumerate(examples):
        trials = len(example.is_right)
        evidence[index, :trials] = example.evidence
        is_choice[index, :trials] = True
        is_right[index, :trials] = example.is_right
    is_choice[:, -1] = True
    is_right[:, -1] = ~is_right.any(axis=1)
    ridge = np.append(0, np.full(figures - 1, RIDGE))

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        of_all = np.where(is_choice, evidence @ weights, -np.inf)
        of_right = np.where(is_right, of_all, -np.inf)
        loss = (logsumexp(of_all, axis=1) - logsumexp(of_right, axis=1)).sum() + ridge @ weights**2
        excess = softmax(of_all, axis=1) - softmax(of_right, axis=1)
        return loss, np.einsum("ij,ijk->k", excess, evidence) + 2 * ridge * weights

    return np.asarray(minimize(loss_and_gradient, np.zeros(figures), jac=True).x)


def share_ranked_first(examples: Sequence[PairTrials], weights: Array) -> float:
    """Of the examples, the share whose likeliest trial is right."""
    return float(np.mean([example.is_right[(example.evidence @ weights).argmax()] for example in examples]))
