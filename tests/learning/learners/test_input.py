from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.evidence import GradedPair, Judgement
from likewise.learning.learners.registry import check_parameters, learn
from likewise.learning.types import InvalidParameter, LearningError


def test_an_unknown_learner_is_answered_with_the_choices():
    with pytest.raises(LearningError, match=r"'magic'.*euclidean, .*rma, bed"):
        check_parameters("magic", {})


@pytest.mark.parametrize(
    ("learner", "parameters", "message"),
    [
        ("euclidean", {"sigma": 1}, "no parameters"),
        ("rma", {"sgima": 1}, "'sgima'.*sigma"),
        ("rma", {"sigma": 0}, "from 0.01 to 10"),
        ("rma", {"sigma": float("nan")}, "not nan"),
        ("rma", {"sigma": "0.1"}, "a number"),
        ("rma", {"sigma": None}, "a number"),
        ("rma", {"max_iterations": 2.5}, "whole number"),
        ("rma", {"max_iterations": True}, "whole number"),
        ("rma", {"neighbourhood": ["full"]}, "'spherical' or 'full'"),
        ("bed", {"rotate": 1}, "true or false"),
        ("bed", {"threshold": float("inf")}, "or null"),
    ],
)
def test_a_bad_parameter_is_answered_with_what_would_do(learner, parameters, message):
    with pytest.raises(InvalidParameter, match=message):
        check_parameters(learner, parameters)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": np.full((240, 6), np.nan, np.float32)}, "NaN"),
        ({"judgements": (Judgement(0, (240,), ()),)}, "outside"),
        ({"judgements": (Judgement(0, (), (-1,)),)}, "outside"),
        ({"pairs": (GradedPair(0, 1, float("nan")),)}, "between 0 and 1"),
    ],
)
def test_malformed_evidence_is_refused(evidence, change, message):
    with pytest.raises(LearningError, match=message):
        learn("rma", replace(evidence, **change))
