import json
import shlex

import numpy as np
import pandas as pd
import pytest
from support.command import simlab
from support.reference import case

import simlab as sl

RECID = "recid --time durat --censored cens"


def as_json(command):
    return json.loads(simlab(f"{command} --json").stdout, parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    rng, n = np.random.default_rng(1), 300
    x, z = rng.normal(size=(2, n))
    t = rng.exponential(np.exp(-0.5 * x) / rng.gamma(3, 1 / 3, n // 3).repeat(3))
    frame = pd.DataFrame({"x": x, "z": z, "t": np.minimum(t, 2), "d": (t < 2) * 1, "g": np.arange(n) // 3})
    frame = frame.assign(
        why=frame.d * rng.integers(1, 3, n), s=rng.exponential(size=n), w=rng.integers(1, 3, n)
    )
    frame = frame.assign(e=frame.t * rng.random(n), low=np.floor(t), high=np.floor(t) + 1, c=1 - frame.d)
    path = tmp_path_factory.mktemp("fit") / "sample.csv"
    frame.to_csv(path, index=False)
    return frame, shlex.quote(str(path))


def test_the_printed_mph_table_matches_r():
    reference = case("weibull_gamma_recid")
    result = simlab(f"fit mph {RECID} -x '{' + '.join(reference.covariates)}'")
    rows = {words[0]: words[1:] for words in map(str.split, result.stdout.splitlines()) if words}
    values = reference.values
    for position, column in enumerate(("coef", "se")):
        printed = [rows[name][position] for name in reference.covariates]
        reference.check(printed, [values[column][name] for name in reference.covariates])
    printed = [
        rows[name][0] for name in ("baseline.rate", "baseline.shape", "frailty.variance", "Log-likelihood")
    ]
    reference.check(
        printed, [np.exp(values["coef"]["const"]), values["shape"], values["theta"], values["loglik"]]
    )


SPELL_MODELS = {
    "cox --ties breslow --strata g --weights w": lambda s: sl.fit_cox(
        s, ties="breslow", strata="g", weights="w"
    ),
    "cox --frailty gamma --cluster g": lambda s: sl.fit_cox(s, frailty="gamma", cluster="g"),
    "cox --cause why --exit 2 --treated-at s": lambda s: sl.fit_cox(s, cause="why", exit=2, treated_at="s"),
    "cox --split 0.5 --vary x": lambda s: sl.fit_cox(sl.effects_by_period(s, [0.5], ["x"])),
    "ph --baseline piecewise --cuts 0.5,1": lambda s: sl.fit_ph(s, "piecewise", cuts=[0.5, 1]),
    "ph --refine": sl.refine_piecewise,
    "ph --stock both --entry e --likelihood conditional": lambda s: sl.fit_ph(s, entry="e"),
    "ph --stock residual --window 5": lambda s: sl.fit_ph(s, sampling=sl.Stock(5, "residual")),
    "mph --frailty points --points 2 --cluster g": lambda s: sl.fit_mph(
        s, frailty="points", points=2, cluster="g"
    ),
    "mph --frailty none": sl.fit_ph,
    "aft --distribution loglogistic": lambda s: sl.fit_aft(s, "loglogistic"),
    "grouped --width 0.5 --link logit": lambda s: sl.fit_grouped(s, width=0.5, link="logit"),
    "grouped --edges 0,0.5,2": lambda s: sl.fit_grouped(s, edges=[0, 0.5, 2]),
    "competing-risks --cause why --frailty none --baseline exponential --hazard-baseline 2=gompertz "
    "--hazard-formula 1=z": lambda s: sl.fit_competing_risks(
        s, {"1": "exponential", "2": "gompertz"}, None, cause="why", formula={"1": "z"}
    ),
    "timing-of-events --treated-at s --points 1 --effect z --effect-by since=0.5 "
    "--hazard-baseline exit=piecewise --hazard-cuts exit=1": lambda s: sl.fit_timing_of_events(
        s,
        {"exit": "piecewise"},
        cuts={"exit": [1]},
        points=1,
        effect="z",
        effect_by={"since": [0.5]},
        treated_at="s",
    ),
}
FRAME_MODELS = {
    "ph --lower low --upper high -x x": lambda f: sl.fit_ph(
        sl.Spells.from_frame(f, "x", lower="low", upper="high")
    ),
    "censored-regression -y t -x x --right 2": lambda f: sl.fit_censored_regression(f, "t ~ x", right=2),
    "censored-regression -x 'log(t) ~ x' --censored c": lambda f: sl.fit_censored_regression(
        f, "log(t) ~ x", censored="c"
    ),
    "counts -y low -x x --distribution negbin --exposure w": lambda f: sl.fit_counts(
        f, "low ~ x", distribution="negbin", exposure="w"
    ),
    "counts -y low -x x --errors quasi": lambda f: sl.fit_counts(f, "low ~ x", errors="quasi"),
}


@pytest.mark.parametrize("command", [*SPELL_MODELS, *FRAME_MODELS])
def test_the_command_gives_what_the_function_gives(sample, command):
    frame, path = sample
    if command in FRAME_MODELS:
        expected, found = FRAME_MODELS[command](frame), as_json(f"fit {command} {path}")
    else:
        expected = SPELL_MODELS[command](sl.Spells.from_frame(frame, "x + z", time="t", event="d"))
        found = as_json(f"fit {command} {path} --time t --event d -x 'x + z'")
    table = pd.DataFrame(found["parameters"])
    assert (tuple(table["parameter"]), found["loglik"]) == (expected.names, pytest.approx(expected.loglik))
    np.testing.assert_allclose(table[["estimate", "se"]].T, [expected.estimates, expected.standard_errors])


@pytest.mark.parametrize(
    ("command", "key", "heading"),
    [
        ("cox --time t --event d --ratios", "ratios", "hazard_ratio"),
        ("aft --time t --event d --ratios", "ratios", "time_ratio"),
        ("cox --time t --event d --proportionality", "proportionality", "statistic ="),
        ("cox --time t --event d --cluster g --hausman", "hausman", "Hausman"),
        ("censored-regression -y t --right 2 --partial-effects", "partial_effects", "Partial effects"),
        ("counts -y low --overdispersion", "overdispersion", "statistic ="),
    ],
)
def test_extras_appear_in_text_and_json(sample, command, key, heading):
    command = f"fit {command} {sample[1]} -x x"
    assert heading in simlab(command).stdout
    assert as_json(command)[key]


def test_a_file_as_people_save_it(tmp_path):
    lines = [
        "Spells",
        "",
        "Start ;END;Größe",
        "02.01.2020;01.02.2020;1,5",
        "13.02.2020;;0,5",
        "01.03.2020;15.03.2020;1",
    ]
    (tmp_path / "a.csv").write_text("\r\n".join([*lines, "01.03.2020;20.03.2020;?"]), encoding="cp1252")
    options = "--start start --end end --censor-date 2020-04-01 --unit weeks -x größe --missing ?"
    found = as_json(f"fit ph {shlex.quote(str(tmp_path / 'a.csv'))} --baseline exponential {options}")
    clean = sl.Spells.from_frame(
        {"t": [30 / 7, 48 / 7, 2], "d": [1, 0, 1], "x": [1.5, 0.5, 1]}, "x", time="t", event="d"
    )
    assert [row["estimate"] for row in found["parameters"]] == pytest.approx(
        sl.fit_ph(clean, "exponential").estimates
    )
    assert "1 of 4 rows left out for missing values (größe: 1)." in found["notes"]


def test_a_fit_that_does_not_converge_has_its_own_exit_status():
    result = simlab(f"fit cox {RECID} -x cens --json --ratios", status=3)
    assert json.loads(result.stdout, parse_constant=pytest.fail)["converged"] is False
    assert "cens" in result.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"coxx {RECID}", "Did you mean 'cox'"),
        (f"ph {RECID} --ties efron", "--ties does not apply to ph. It applies to: cox."),
        (f"mph {RECID} --strata black", "--strata does not apply to mph"),
        (f"cox {RECID} --tiez efron", "--ties"),
        (f"ph {RECID} --baseline weibul", "Did you mean 'weibull'"),
        (f"ph {RECID} --baseline piecewise --cuts 1;2", "not a list of numbers"),
        (f"ph {RECID} --window 3", "--window applies only together with --stock"),
        (f"ph {RECID} --refine --cuts 3", "--refine"),
        (f"cox {RECID} --vary age", "--vary applies only together with --split"),
        (f"cox {RECID} -x 'age + prior'", "Did you mean 'priors'"),
        (f"cox {RECID} --sheet one", "does not apply to an example"),
        (f"competing-risks {RECID} --hazard-formula age", "NAME=VALUE"),
        (f"timing-of-events {RECID} -x age", "treated_at"),
        ("cox recid -x age", "with --time. The columns are: black"),
        ("cox no-such.csv --time t", "no file or example"),
        ("counts recid -y priors --cluster age --overdispersion", "takes no --cluster"),
    ],
)
def test_a_mistake_gets_one_message(command, message):
    result = simlab(f"fit {command}", status=(1, 2))
    assert result.stdout == ""
    assert message in result.stderr
