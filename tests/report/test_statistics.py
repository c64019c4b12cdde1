from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.optimize import brentq, minimize

from judge_service.calibration.agreement import corrected_mean, kappa, rank_correlation
from judge_service.report.differences import PairedTest, holm_factors
from judge_service.report.intervals import Column, Z, score_interval, share, wilson


@pytest.mark.parametrize(("right", "n"), [(0, 1), (0, 10), (4, 5), (10, 10), (547, 897)])
def test_right_or_wrong_values_get_wilsons_interval(right, n):
    expected = stats.binomtest(right, n).proportion_ci(method="wilson")
    assert score_interval([1.0] * right + [0.0] * (n - right)) == approx(tuple(expected))


def test_the_general_interval_meets_wilsons_as_values_near_the_ends():
    assert score_interval([1 - 1e-9] * 7 + [1e-9] * 3) == approx(wilson(0.7, 10), abs=1e-6)


@pytest.mark.parametrize(("gains", "losses", "n"), [(12, 5, 60), (3, 0, 100), (0, 0, 20), (2, 9, 15)])
def test_paired_flips_get_about_tangos_interval(gains, losses, n):
    def statistic(delta):
        b = -gains - losses + (2 * n - gains + losses) * delta
        loss = ((b * b + 8 * n * losses * delta * (1 - delta)) ** 0.5 - b) / (4 * n)
        return (gains - losses - n * delta) / (n * (2 * loss + delta * (1 - delta))) ** 0.5

    centre = (gains - losses) / n
    low = brentq(lambda delta: statistic(delta) - Z, -0.999, centre - 1e-6)
    high = brentq(lambda delta: statistic(delta) + Z, centre + 1e-6, 0.999)
    gaps = [1.0] * gains + [-1.0] * losses + [0.0] * (n - gains - losses)
    assert score_interval(gaps, -1, 1) == approx((low, high), abs=0.006)


@pytest.mark.parametrize("counts", [[0, 2, 9, 1], [5, 0, 30, 12], [0, 0, 3, 4]])
def test_an_intervals_ends_are_the_furthest_means_that_pearsons_test_allows(counts):
    levels, seen = np.array([0, 0.25, 0.8, 1]), np.array(counts) / sum(counts)
    limits = [
        {"type": "eq", "fun": lambda shares: shares.sum() - 1},
        {"type": "ineq", "fun": lambda shares: Z * Z - sum(counts) * ((seen - shares) ** 2 / shares).sum()},
    ]
    options = {"bounds": [(1e-9, 1)] * 4, "constraints": limits, "tol": 1e-10}
    ends = [minimize(np.dot, 0.96 * seen + 0.01, (sign * levels,), **options).x @ levels for sign in (1, -1)]
    assert score_interval(np.repeat(levels, counts).tolist()) == approx(ends, abs=1e-4)


def test_equal_values_leave_room_for_others_not_yet_seen():
    seen = 10 / (10 + Z * Z)
    assert score_interval([0.8] * 10) == approx((0.8 * seen, 1 - 0.2 * seen), abs=1e-5)


def test_many_values_get_the_t_interval():
    random = Random(0)
    values = [random.betavariate(2, 3) for _ in range(2000)]
    assert score_interval(values) == approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval()), abs=2e-4
    )


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_an_interval_holds_its_mean_stays_in_range_and_has_width(values):
    low, high = score_interval(values)
    assert 0 <= low <= sum(values) / len(values) + 1e-12
    assert sum(values) / len(values) - 1e-12 <= high <= 1
    assert high - low > 0.05


def paired(gaps):
    before, after = ([(1.0, Column(enumerate(max(sign * gap, 0) for gap in gaps)))] for sign in (-1, 1))
    return PairedTest(before, after, len(gaps)).result()


@pytest.mark.parametrize(("gains", "losses"), [(5, 0), (12, 5), (7, 7), (600, 680)])
def test_flips_get_mcnemars_exact_test(gains, losses):
    expected = stats.binomtest(gains, gains + losses).pvalue
    assert paired([1] * gains + [-1] * losses + [0] * 9).p_value == approx(expected)


@pytest.mark.parametrize(
    "gaps",
    [
        [-1] * 5 + [0] * 45,
        [1] * 12 + [-1] * 5 + [0] * 40,
        [0] * 20,
        [1, 0.5, 0.5, 0.25, -0.25, 0.75, 0],
        [1, 0],
    ],
)
def test_a_difference_matches_a_simulation_of_gaffkes_method(gaps):
    weights = np.random.default_rng(0).dirichlet([1] * (len(gaps) + 1), 100_000)
    lows, highs = (weights @ [*gaps, unseen] for unseen in (-1, 1))
    found = paired(gaps)
    assert found.ci95 == approx((np.quantile(lows, 0.025), np.quantile(highs, 0.975)), abs=0.006)
    assert found.p_value == approx(min(1, 2 * np.mean(lows <= 0), 2 * np.mean(highs >= 0)), abs=0.006)


def test_many_gaps_get_about_the_paired_t_test():
    random = Random(0)
    gaps = [random.gauss(0.01, 0.2) for _ in range(5000)]
    expected = stats.ttest_1samp(gaps, 0)
    assert paired(gaps).p_value == approx(expected.pvalue, abs=0.005)
    assert paired(gaps).ci95 == approx(tuple(expected.confidence_interval()), abs=5e-4)


def test_holm_multiplies_by_the_tests_left_and_keeps_the_order():
    p_values = [0.04, 0.01, 0.03, 0.6]
    assert np.multiply(p_values, holm_factors(p_values)) == approx([0.09, 0.04, 0.09, 0.6])


def corrected(labels, scores, labelled):
    return corrected_mean(
        *(Column(enumerate(each)) for each in (scores, labels[:labelled], scores[:labelled]))
    )


@pytest.mark.parametrize("noise", [0.01, 0.1, 1])
def test_the_corrected_mean_is_ppi_plus_plus(noise):
    random, n, others = np.random.default_rng(0), 300, 1700
    labels = random.beta(3, 2, n + others)
    scores = np.clip(labels / 2 + random.normal(0, noise, n + others), 0, 1)
    y, f, g = labels[:n], scores[:n], scores[n:]
    weight = np.clip(np.cov(y, f, ddof=0)[0, 1] / ((1 + n / others) * scores.var(ddof=1)), 0, 1)
    mean = weight * g.mean() + np.mean(y - weight * f)
    margin = Z * np.sqrt(weight**2 * g.var() / others + np.var(y - weight * f) / n)
    found = corrected(labels.tolist(), scores.tolist(), n)
    assert found.mean == approx(mean)
    assert found.ci95 == approx((mean - margin, mean + margin), abs=0.002)


@pytest.mark.parametrize("scores", [[0.3] * 40, [1, 0] * 20])
def test_a_useless_or_backwards_judge_leaves_the_labels_as_they_are(scores):
    found = corrected([0, 1] * 20, scores, 10)
    assert (found.mean, found.ci95) == (0.5, approx(wilson(0.5, 10)))


def test_kappa_on_two_levels_is_the_plain_one():
    ones, others = zip(*[(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15, strict=True)
    value, (low, high) = kappa(ones, others, range(50))
    assert value == approx((0.7 - 0.5) / (1 - 0.5))
    assert (low, high) == approx((0.15, 0.65), abs=0.05)  # about 0.4 less and plus 1.96 x 0.127


def test_kappa_on_a_scale_weighs_by_squared_distance():
    ones, others = np.array([0, 0.25, 0.5, 1, 1, 0.75]), np.array([0.25, 0.25, 1, 1, 0.5, 0.75])
    by_chance = np.mean(np.subtract.outer(ones, others) ** 2)
    assert kappa(ones, others, range(6))[0] == approx(1 - np.mean((ones - others) ** 2) / by_chance)


def test_rank_correlation_is_spearmans_with_ties():
    random = Random(0)
    ones = [random.randrange(5) / 4 for _ in range(40)]
    others = [round((one + random.random()) / 2, 1) for one in ones]
    assert rank_correlation(ones, others, range(40))[0] == approx(stats.spearmanr(ones, others).statistic)


def test_perfect_agreement_on_few_labels_keeps_its_doubt():
    value, (low, high) = kappa([0, 1] * 5, [0, 1] * 5, range(10))
    assert (value, high) == (1, 1)
    assert low < 0.7


def test_what_cannot_be_worked_out_is_null():
    assert kappa([1, 1], [1, 1], [0, 1]) == (None, None)
    assert rank_correlation([0, 1], [1, 1], [0, 1]) == (None, None)


def test_copies_of_one_question_do_not_narrow_a_share():
    hits = [True] * 7 + [False] * 3
    assert share(hits * 8, list(range(10)) * 8)[1] == approx(wilson(0.7, 10))
