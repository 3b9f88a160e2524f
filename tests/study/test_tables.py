"""The study's tables, from tables of fits that are small enough to work by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nucalib.study.methods.estimate_columns import summary_columns
from nucalib.study.tables.detection import fixed_alpha_table, power_table, threshold_table
from nucalib.study.tables.estimates import bias_table, coverage_table


def fits(kind, statistic, dec_deg=5.0, redshift=0.04, n_injected=0.0, flagged=(), **columns):
    numbers = np.arange(len(statistic))
    labels = {"kind": kind, "dec_deg": dec_deg, "redshift": redshift, "n_injected": n_injected}
    return pd.DataFrame(
        {
            "scenario": "_".join(map(str, labels.values())),
            "simulator": "matched",
            **labels,
            "gamma_injected": 2.0,
            "replicate": numbers,
            "bayes_statistic": np.asarray(statistic, float),
            "bayes_converged": ~np.isin(numbers, flagged),
            **columns,
        }
    )


def background(shift=0.0, **options):
    """Even replicates hold 1 to 9. Odd ones hold the other values here."""
    statistic = np.column_stack([np.arange(1, 10), [0, 0, 0, 0, 0, 7.5, 8, 8.5, 20]]).ravel()
    return fits("background", statistic + shift, **options)


def test_even_replicates_choose_the_threshold_and_odd_ones_measure_it():
    table = threshold_table(background(), [0.1, 0.2, 0.35])
    assert list(table["statistic_threshold"]) == [9, 8, 7]
    assert table["threshold"].to_numpy() == pytest.approx(1 / (1 + np.exp([-9, -8, -7])))
    assert list(table["n_false"]) == [1, 2, 4]
    assert list(table["n_trials"]) == list(table["n_calibration"]) == [9] * 3
    assert table["rate"].to_numpy() == pytest.approx(np.array([1, 2, 4]) / 9)
    row, exact = table.iloc[1], stats.binomtest(2, 9).proportion_ci()
    assert [row["binomial_lo"], row["binomial_hi"]] == pytest.approx([exact.low, exact.high])
    assert row["rate_lo"] < exact.low < exact.high < row["rate_hi"]


def test_the_order_of_the_rows_changes_nothing():
    shuffled = background().sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(
        threshold_table(shuffled, [0.2]), threshold_table(background(), [0.2])
    )


def test_an_unresolved_rate_gets_a_bound_and_the_replicates_it_needs():
    row = threshold_table(background(), [0.01]).iloc[0]
    assert row[["threshold", "rate", "n_false"]].isna().all()
    assert row["lowest_resolved_rate"] == 0.1
    assert row["replicates_needed"] == 198
    enough = threshold_table(fits("background", np.arange(198)), [0.01])
    assert enough["threshold"].notna().all()


def test_flagged_fits_stay_and_are_counted_both_ways():
    # Replicates 1 and 3 are not detected, 17 is, and 0 chooses the threshold.
    row = threshold_table(background(flagged=[0, 1, 3, 17]), [0.2]).iloc[0]
    assert row[["n_trials", "n_false", "n_flagged"]].tolist() == [9, 2, 3]
    rates = row[["rate_if_flagged_no", "rate", "rate_if_flagged_yes"]].tolist()
    assert rates == pytest.approx([1 / 9, 2 / 9, 4 / 9])


def test_each_method_has_its_own_threshold_in_its_own_units():
    skies = background()
    skies = skies.assign(llh_statistic=3 * skies["bayes_statistic"], llh_converged=True)
    table = threshold_table(skies, [0.2]).set_index("method")
    assert table.loc["llh", "threshold"] == 24
    assert table.loc["bayes", "statistic_threshold"] == 8


def test_thresholds_hold_their_target_on_average():
    rng = np.random.default_rng(0)
    studies = [fits("background", rng.normal(size=78), dec_deg=dec) for dec in range(150)]
    table = threshold_table(pd.concat(studies), [0.1])
    assert table["rate"].mean() == pytest.approx(0.1, abs=4 * table["rate"].sem())
    assert ((table["rate_lo"] <= 0.1) & (table["rate_hi"] >= 0.1)).mean() >= 0.93


def test_power_uses_the_threshold_of_its_own_position():
    places = [(0, {}), (10, {"dec_deg": 40.0}), (20, {"redshift": 0.4})]
    skies = pd.concat(
        [background(shift, **place) for shift, place in places]
        + [fits("injected", [8, 9, 19, 29], n_injected=5.0, flagged=[0], **p) for _, p in places]
    )
    table = power_table(skies, threshold_table(skies, [0.2, 0.01]))
    assert table[["dec_deg", "redshift", "power"]].to_numpy().tolist() == [
        [5, 0.04, 0.75],
        [40, 0.04, 0.5],
        [5, 0.4, 0.25],
    ]
    assert set(table["target_rate"]) == {0.2}
    assert set(table["n_injected"]) == {5}
    assert list(table["power_if_flagged_yes"]) == [1, 0.75, 0.5]
    assert table["power_lo"][0] == pytest.approx(stats.binomtest(3, 4).proportion_ci().low)


def test_a_fixed_alpha_is_compared_in_log_odds():
    # α = 0.95 is odds of 19, whose logarithm is 2.944.
    skies = pd.concat(
        [fits("background", [0.96, 2.94, 2.95, -5]), fits("injected", [3, 900], n_injected=14.0)]
    )
    table = fixed_alpha_table(skies, 0.95)
    assert table[["n_injected", "rate"]].to_numpy().tolist() == [[0, 0.25], [14, 1]]


def test_coverage_is_of_highest_density_intervals():
    # The shortest interval of an exponential starts at 0, and ends at 0.69, 1.14, 2.30 and 3.00.
    draws = -np.log(1 - (np.arange(10_000) + 0.5) / 10_000)

    def columns(*truths):
        rows = pd.DataFrame([summary_columns("bayes_n", draws, truth) for truth in truths])
        return {name: column.to_numpy() for name, column in rows.items()}

    from_prior = columns(9, 2.5, 1.2, 0.8, 0.01, 0.6, 1.1, 2.2, 2.9, 3.1)
    skies = pd.concat(
        [
            fits("prior", np.zeros(10), n_injected=np.nan, flagged=[0, 4], **from_prior),
            fits("injected", np.zeros(2), n_injected=5.0, **columns(0.001, 5)),
            background(),
        ]
    )
    table = coverage_table(skies, ["n"]).set_index(["truth", "level"])
    assert table.loc["prior", "coverage"].to_dict() == {0.5: 0.2, 0.68: 0.4, 0.9: 0.6, 0.95: 0.8}
    assert list(table.loc["fixed", "coverage"]) == [0.5] * 4
    row = table.loc[("prior", 0.9)]
    assert row[["coverage_if_flagged_no", "coverage_if_flagged_yes"]].tolist() == [0.5, 0.7]


def test_bias_and_its_error():
    skies = fits("injected", np.zeros(3), n_injected=5.0, bayes_n_median=[4, 6, 11], true_n=5.0)
    row = bias_table(pd.concat([skies, background()]), ["n"]).squeeze()
    assert row["n_trials"] == 3
    expected = [2, np.sqrt(13 / 3), np.sqrt(38 / 3)]
    assert row[["bias", "bias_error", "rms_error"]].tolist() == pytest.approx(expected)


def test_a_study_of_background_alone_has_empty_tables_with_their_columns():
    skies = background()
    tables = {
        "power": power_table(skies, threshold_table(skies, [0.2])),
        "coverage": coverage_table(skies),
        "bias": bias_table(skies),
    }
    for column, table in tables.items():
        assert table.empty
        assert column in table
