import numpy as np
import pytest

from foreclick.reports.intervals import Estimate, mean, ratio

COINS = np.arange(100) % 2.0
ALONE = np.arange(100)


def width(estimate):
    return estimate.high - estimate.low


def test_independent_questions_get_the_textbook_interval():
    estimate = mean(COINS, ALONE)
    assert (estimate.value, estimate.count) == (0.5, 100)
    assert (estimate.low, estimate.high) == pytest.approx((0.402, 0.598), abs=0.015)


def test_asking_a_decision_point_the_same_thing_nine_times_adds_no_certainty():
    repeated = np.repeat(COINS, 9)
    assert width(mean(repeated, np.repeat(ALONE, 9))) == pytest.approx(width(mean(COINS, ALONE)))
    assert width(mean(repeated, np.arange(900))) == pytest.approx(width(mean(COINS, ALONE)) / 3, rel=0.15)


def test_the_mean_is_over_questions_and_not_over_decision_points():
    assert mean(np.array([1.0, 1.0, 1.0, 0.0]), np.array([0, 0, 0, 1])).value == 0.75


def test_unscored_questions_are_left_out():
    assert mean(np.array([1.0, np.nan, 1.0]), np.arange(3)) == Estimate(1.0, 1.0, 1.0, count=2)
    assert mean(np.full(3, np.nan), np.arange(3)) is None
    assert mean(np.array([]), np.array([], int)) is None


def test_one_decision_point_gives_no_interval():
    assert mean(COINS, np.zeros(100, int)) == Estimate(0.5, None, None, count=100)


def test_a_ratio_resamples_both_sides_together():
    estimate = ratio(COINS / 4, COINS, ALONE)
    assert (estimate.low, estimate.value, estimate.high) == (0.25, 0.25, 0.25)


def test_a_ratio_over_nothing_is_absent_and_never_infinite():
    assert ratio(COINS, np.zeros(100), ALONE) is None
    assert ratio(np.ones(2), np.array([1.0, 0.0]), np.arange(2)) == Estimate(2.0, None, None, count=2)


def test_the_same_answers_give_the_same_interval():
    values = np.random.default_rng(1).random(100)
    assert mean(values, ALONE) == mean(values, ALONE)
