"""The fit of the rule that ranks poses."""

from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from voxlume.compute.align.ranking import SEARCH_WEIGHTS
from voxlume.training.poses.examples import example_of
from voxlume.training.poses.fitting import PairTrials, fit_weights, share_ranked_first
from voxlume.training.poses.pairs import generated_pair


def test_the_fit_finds_the_weights_that_made_its_examples():
    rng = np.random.default_rng(0)
    weights = np.array([-1.0, 2.0, -0.5])
    examples = []
    for trials in rng.integers(2, 6, 2000):
        evidence = np.column_stack((np.ones(trials), rng.normal(size=(trials, 2))))
        right = rng.choice(trials + 1, p=softmax(np.append(evidence @ weights, 0)))
        examples.append(PairTrials(evidence, np.arange(trials) == right))
    assert fit_weights(examples) == pytest.approx(weights, abs=0.2)


def test_the_shipped_weights_rank_new_generated_pairs_right():
    examples = [example_of(partial(generated_pair, kind, 5000)) for kind in ("street", "whole part", "floor plan")]
    assert share_ranked_first(examples, np.array(SEARCH_WEIGHTS)) == 1
