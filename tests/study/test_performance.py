import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.reference import case
from support.toy_study import mean, median, shrunk, toy

import simlab as sl

RSIMSUM = {
    "nsim": "replications",
    "thetamean": "mean",
    "thetamedian": "median",
    "se2mean": "mean_variance",
    "se2median": "median_variance",
    "bias": "bias",
    "rbias": "relative_bias",
    "empse": "empirical_se",
    "mse": "mse",
    "relprec": "relative_precision",
    "modelse": "model_se",
    "relerror": "relative_se_error",
    "cover": "coverage",
    "becover": "bias_eliminated_coverage",
    "power": "rejection",
}


def summarise(log=False, **columns):
    return sl.Results.from_frame(pd.DataFrame(columns)).summary(log).iloc[0]


@pytest.mark.parametrize("id", ["mc_misim", "mc_relhaz"])
def test_the_measures_of_rsimsum(id):
    reference = case(id)
    spec, settings = reference.spec, reference.spec.get("by", [])
    roles = {name: spec[name] for name in ("estimate", "se", "replication")}
    results = sl.Results.from_frame(
        reference.frame, settings=settings, estimator=spec["method"], truth=spec["true"], **roles
    )
    keys = [*settings, "estimator"]
    paired = results.compare(spec["reference"]).set_index(keys).filter(like="relative_precision")
    found = results.summary().set_index(keys).join(paired).reset_index()
    assert len(found) == len(reference.values["groups"])
    for group in reference.values["groups"]:
        wanted = [group[name] for name in (*settings, spec["method"])]
        row = found[(found[keys] == wanted).all(axis=1)].iloc[0]
        for part, ending in (("estimate", ""), ("mcse", "_mcse")):
            for theirs, value in group[part].items():
                if theirs == "relprec" and row["estimator"] == spec["reference"]:
                    continue
                ours = row[RSIMSUM[theirs] + ending] * (100 if theirs in ("relprec", "relerror") else 1)
                if value == 0 and ending:  # a rate of 0 or 1, to which rsimsum gives no error
                    assert ours > 0
                else:
                    reference.check(ours, value)


def test_four_estimates_by_hand():
    row = summarise(estimate=[0.0, 1, 2, 5], se=[1.0, 1, 1, 2], truth=1.0)
    expected = {
        "bias": 1,
        "bias_mcse": (14 / 3 / 4) ** 0.5,
        "median_bias": 0.5,
        "empirical_se": (14 / 3) ** 0.5,
        "mse": 4.5,
        "model_se": 1.75**0.5,
        "coverage": 0.75,
        "bias_eliminated_coverage": 0.75,
        "rejection": 0.5,
        "interval_length": 2.5 * 1.959964,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_pitfall_18_one_wild_estimate_leaves_the_median_bias_and_is_counted():
    row = summarise(estimate=[*np.random.default_rng(0).normal(1, 0.1, 199), 1e6], truth=1.0)
    assert row["bias"] > 4000
    assert abs(row["median_bias"]) < 3 * row["median_bias_mcse"] < 0.05
    assert row["outliers"] == 1


def test_pitfall_19_no_coverage_has_a_wilson_interval():
    row = summarise(estimate=np.linspace(5, 6, 200), se=0.1, truth=0.0)
    wilson = stats.binomtest(0, 200).proportion_ci(method="wilson")
    assert [row["coverage"], row["coverage_lower"], row["coverage_upper"]] == pytest.approx([0, *wilson])
    assert row["coverage_mcse"] > 0


def test_pitfall_20_a_missing_cell_a_changing_truth_and_limits_without_errors():
    cells = [{"n": 10, "mu": 0}, {"n": 10, "mu": 5}, {"n": 40, "mu": 0}]
    results = toy(cells, limits=lambda x: {"mu": (x.mean(), x.mean() - 2, x.mean() + 2)}).run(50)
    summary = results.summary()
    assert summary["truth"].tolist() == [0, 5, 0]
    assert (summary["bias"].abs() < 0.2).all()  # about four MC errors at n = 10
    assert summary["coverage"].tolist() == [1, 1, 1]
    assert summary["model_se"].isna().all()


def test_the_log_scale_counts_estimates_without_a_logarithm_as_failures():
    row = summarise(log=True, estimate=[1, np.e**2, 0], se=[0.5, np.e**2, 1], truth=np.e)
    assert row[["bias", "mse", "mean_variance", "failures"]].tolist() == pytest.approx([0, 1, 0.625, 1])


def test_empty_rows_of_a_foreign_frame_are_failures_and_missing_errors_are_counted():
    row = summarise(estimate=[1, 2, np.nan, 3], se=[1, np.nan, np.nan, 1], truth=2)
    assert row[["replications", "failures", "intervals"]].tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimate": "bb"}, "no column 'bb'"),
        ({"estimat": "b"}, "Did you mean 'estimate'"),
        ({}, "estimate="),
        ({"estimate": "word"}, "must hold numbers"),
        ({"estimate": "b", "replication": "run"}, "appears twice"),
    ],
)
def test_a_foreign_frame_that_cannot_be_read_is_refused(options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.Results.from_frame(pd.DataFrame({"b": [1, 2], "word": "x", "run": 1}), **options)


def test_monte_carlo_errors_match_the_spread_over_repeated_studies():
    rng, studies, n = np.random.default_rng(0), 300, 200
    first = rng.normal(0.5, 1, studies * n)
    second = 0.7 * first + rng.normal(-0.1, 0.4, studies * n)
    frames = [
        pd.DataFrame({"study": np.repeat(range(studies), n), "estimator": name, "estimate": values})
        for name, values in (("a", first), ("b", second))
    ]
    frame = pd.concat(frames).assign(se=rng.uniform(0.5, 1.2, 2 * studies * n))
    results = sl.Results.from_frame(frame, settings="study", truth=0.1)
    for table in (results.select("a").summary(), results.compare("a")):
        for name in table.filter(like="_mcse"):
            # The spread of 300 studies is itself uncertain by 4%.
            assert table[name].mean() == pytest.approx(table[name[:-5]].std(), rel=0.17), name


def test_pairing_uses_the_replications_that_both_have():
    frame = pd.DataFrame({"estimator": [*"aaabbb"], "estimate": [1, 2, 9, 2, 3, np.nan]})
    row = sl.Results.from_frame(frame).compare("a").iloc[0]
    assert row[["replications", "mean_difference", "mean_difference_mcse"]].tolist() == [2, 1, 0]


def test_size_adjustment_removes_the_lead_of_a_test_that_rejects_too_often():
    def z_test(factor):
        return lambda x: {"mu": (x.mean(), factor / 5)}

    results = toy({"mu": [0, 0.4]}, fair=z_test(1), eager=z_test(0.5)).run(2000)
    power = results.size_adjusted_power({"mu": 0}).set_index(["mu", "estimator"])
    assert power["adjusted_power"][0].tolist() == [0.05, 0.05]
    assert power["rejection"][0.4, "eager"] > power["rejection"][0.4, "fair"] + 0.2
    fair = power.loc[0.4, "fair"]
    assert power["adjusted_power"][0.4, "eager"] == fair["adjusted_power"]
    assert abs(fair["adjusted_power"] - stats.norm.sf(1.96 - 2)) < 3 * fair["adjusted_power_mcse"]


def test_the_gap_to_a_published_figure():
    results = sl.Results.from_frame(pd.DataFrame({"n": 5, "estimate": [0.0, 6.0]}), settings="n", truth=0)
    row = {"n": 5, "measure": "bias", "published": -7}
    gaps = results.against_published([row | {"published_mcse": 4}, row | {"n": 6}])["gap"]
    assert gaps.tolist() == pytest.approx([2, np.nan], nan_ok=True)  # (3 + 7) / √(3² + 4²)
    assert results.against_published([row], reps=18)["published_mcse"][0] == pytest.approx(1)
    assert results.against_published([row | {"published_mcse": 4}], decimals=0)["gap"][0] == 1.9


def test_one_miss_in_a_hundred_is_no_evidence_against_a_published_rate():
    frame = pd.DataFrame({"estimate": [5.0] + [0.0] * 99, "se": 1.0})
    row = {"measure": "coverage", "published": 0.94, "published_mcse": 0.0}
    gap = sl.Results.from_frame(frame, truth=0).against_published([row])["gap"][0]
    assert gap == pytest.approx(0.05 / np.sqrt(0.94 * 0.06 / 100))  # 2.1, where its own error would give 5


def test_the_place_of_a_published_sample():
    results = sl.Results.from_frame(pd.DataFrame({"estimate": np.arange(201.0)}))
    row = results.place_published([{"published": 100}]).iloc[0]
    assert row[["mean", "lower", "upper", "percentile"]].tolist() == pytest.approx([100, 5, 195, 50])


def test_a_published_row_must_single_out_a_replicated_one():
    with pytest.raises(sl.InputError, match="Add columns"):
        toy(a=mean, b=shrunk, c=median).run(3).place_published([{"n": 10, "published": 1}])
