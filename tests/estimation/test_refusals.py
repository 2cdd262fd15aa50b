"""Bad input gets an InputError that names the cause, and good input that resembles it does not."""

import numpy as np
import pandas as pd
import pytest
from made_up import clustered, encouraged, panel, quick, simple

import ice_core as ice
from ice_core import Matching, UnitPrior

T, P, PANEL = simple(), panel(), {"unit": "state", "time": "year"}
ROW = np.arange(len(T))
STUDIES = [
    ("must be a pandas DataFrame", T.to_numpy(), {}),
    ("has 0 rows", T.head(0), {}),
    ("no column 'aa'. Did you mean 'a'", T, {"covariates": "aa"}),
    ("several columns named 'a'", T.rename(columns={"tau": "a"}), {}),
    ("one flat list", T, {"covariates": [["a", "b"]]}),
    ("'y' is chosen both as outcome and as covariate", T, {"covariates": "y"}),
    ("'w' is 1 in every row", T.assign(w=1), {}),
    (r"Only 2 usable row\(s\) have 'w' = 1", T.assign(w=1 * (ROW < 2)), {}),
    ("'w' has 200 different values.*dose=True", T.assign(w=ROW), {}),
    ("Which level of 'w' is the treated arm.*treated=", T.assign(w=T.w + 1), {}),
    ("Which level of 'w' is the control arm.*control=", T.assign(w=ROW % 3), {"treated": 2}),
    ("'w' has no level 5", T, {"treated": 5}),
    ("both treated and control", T, {"treated": 1, "control": 1}),
    ("'w' holds text, so it cannot be a dose", T.assign(w=T.w.astype(str)), {"dose": True}),
    ("dose 'w' hardly varies", T.assign(w=1 * (ROW == 0)), {"dose": True}),
    ("'y' is 4 for every unit", T.assign(y=4), {}),
    ("'y' must be a number.*row 4 holds 'lots'", T.assign(y=T.y.astype(object).mask(ROW == 3, "lots")), {}),
    ("'y' spans.*other units", T.assign(y=T.y * 1e40), {}),
    ("'y' spans.*other units", T.assign(y=T.y * 1e-200), {}),
    ("'a' is infinite in 1 row.*row 3", T.assign(a=T.a.mask(ROW == 2, np.inf)), {}),
    ("'a' copies the treatment 'w'", T.assign(a=3 - T.w), {}),
    ("'a' copies the outcome 'y'", T.assign(a=2 * T.y), {}),
    ("'a' gives away the treatment", T.assign(a=np.where(T.w, "p", "q")), {}),
    ("'a' is blank throughout one arm", T.assign(a=T.a.mask(T.w == 1)), {}),
    ("'a' is blank in nearly every row", T.assign(a=np.nan), {}),
    ("'a' differs in nearly every row", T.assign(a=[f"u{k}" for k in ROW]), {}),
    ("'a' holds numbers and also text", T.assign(a=T.a.astype(object).mask(ROW == 3, "n/k")), {}),
    ("'a' holds lists", T.assign(a=[[1, 2]] * len(T)), {}),
    ("'a' has 300 levels", simple(n=900).assign(a=[f"g{k % 300}" for k in range(900)]), {}),
    ("weights 'tau' must be numbers from 0", T.assign(tau=-1), {"weights": "tau"}),
    ("'village' has too few groups", clustered(clusters=3), {"cluster": "village"}),
    ("instrument 'z' has 3 value", T.assign(z=ROW % 3), {"instrument": "z"}),
    ("needs both.*unit=.*time=", P, {"unit": "state"}),
    ("'state' = 0 has several rows for 'year'", pd.concat([P, P.head(1)]), PANEL),
    ("'year' holds text", P.assign(year=P.year.astype(str)), PANEL),
    ("cannot combine a panel.*with a dose", P, PANEL | {"dose": True}),
    ("cannot combine the sampler as published.*clusters", clustered(), {"cluster": "village", "as_published": True}),
    ("cannot combine a dose.*propensity", T, {"dose": True, "matching": "propensity"}),
    ("no matching method 'nearest'", T, {"matching": "nearest"}),
    ("at least one matching", T, {"matching": []}),
    ("matching takes", T, {"matching": [3]}),
    ("'none' has no distance", T, {"matching": Matching("none", caliper=1)}),
    ("'tau' is matched on but is no covariate", T, {"matching": Matching(covariates="tau")}),
    ("no donor within the caliper: 200", T, {"matching": Matching("mahalanobis", caliper=1e-6)}),
    ("unit 999 is not among", T, {"priors": UnitPrior(999, 0, 1)}),
    ("priors takes", T, {"priors": 3}),
    ("adjustment must be one of", T, {"adjustment": "forest"}),
    ("as published has no adjustment", T, {"as_published": True, "adjustment": "linear"}),
    ("as published takes rho to be 0", T, {"as_published": True, "rho": 0.5}),
    ("rho must lie", T, {"rho": -0.2}),
    ("draws must be", T, {"draws": 10**7}),
    ("seed must be", T, {"seed": -1}),
    ("threads must be", T, {"threads": "all"}),
]
SETTINGS = [
    ("pool size 0", lambda: Matching(pool=0)),
    ("pool size '150%'", lambda: Matching(pool="150%")),
    ("subclasses must", lambda: Matching(subclasses=2.5)),
    ("caliper must", lambda: Matching(caliper=0)),
    ("prior weight", lambda: Matching(prior=np.nan)),
    ("SD above 0", lambda: UnitPrior(0, 1, 0)),
    ("'effect' or 'outcome'", lambda: UnitPrior(0, 1, 1, "rank")),
]
QUESTIONS = [
    ("holds none of the units", lambda fit: fit.average(T.a > 99)),
    ("must be True or False", lambda fit: fit.average(T.a)),
    ("each of the table's 200 rows", lambda fit: fit.average(np.ones(3, bool))),
    ("index does not match", lambda fit: fit.average((T.a > 0).head(9))),
    ("level must lie", lambda fit: fit.units(95)),
    ("level must lie", lambda fit: fit.average(level="95%")),
    ("Quantile levels", lambda fit: fit.quantiles(["median"])),
    ("is not among the units", lambda fit: fit.donors([1, 2])),
    ("other than the outcome", lambda fit: fit.along("y")),
    ("Risks cannot be given for 'y'", lambda fit: fit.risks()),
    ("dose=True", lambda fit: fit.dose_response()),
    ("need a panel", lambda fit: fit.by_event_time()),
    ("instrument=", lambda fit: fit.compliers()),
    ("no column 'b'", lambda fit: fit.predict(T[["a"]])),
    ("'a' holds text here", lambda fit: fit.predict(T.assign(a="old"))),
    ("cannot be the outcome 'y'", lambda fit: fit.versions("y")),
    ("'w' has 1 value", lambda fit: fit.versions("w")),
    ("two different versions of 'form'", lambda fit: fit.versions("form").pair(0, 7)),
    ("epsilon must be", lambda fit: fit.versions("form").pair().units(-1)),
]


@pytest.fixture(scope="module")
def fit():
    return quick(T.assign(form=ROW % 2))


@pytest.mark.parametrize(("message", "table", "options"), STUDIES, ids=[case[0] for case in STUDIES])
def test_a_bad_study_is_refused_by_name(message, table, options):
    with pytest.raises(ice.InputError, match=message):
        quick(table, **options)


@pytest.mark.parametrize(("message", "make"), SETTINGS)
def test_a_bad_setting_is_refused_by_name(message, make):
    with pytest.raises(ice.InputError, match=message):
        make()


@pytest.mark.parametrize(("message", "ask"), QUESTIONS)
def test_a_bad_question_is_refused_by_name(fit, message, ask):
    with pytest.raises(ice.InputError, match=message):
        ask(fit)


@pytest.mark.parametrize(
    ("message", "table"), [("cluster='village'", clustered()), ("'a' holds -99", T.assign(a=T.a.mask(ROW < 5, -99)))]
)
def test_a_suspicion_is_only_a_warning(message, table):
    with pytest.warns(ice.StudyWarning, match=message):
        ice.estimate(table, "w", "y", "a", adjustment="linear", draws=100)


@pytest.mark.parametrize("n", [100, 1000])
@pytest.mark.parametrize("outcome", ["continuous", "binary", "bounded"])
@pytest.mark.parametrize(
    "rule", ["y > 0.5", "y > 0.5 and b > 0", "y > 0.5 and w == 1", "y > 0.5 or b > 1", "effect > 0.5"]
)
def test_a_group_defined_by_the_outcome_is_refused(rule, outcome, n):
    table = simple(n=n, outcome=outcome)
    fit = quick(table)
    with pytest.raises(ice.InputError, match="defined by the outcome 'y'"):
        fit.average(table.join(fit.units()).eval(rule))


@pytest.mark.parametrize(
    ("rule", "design"),
    [
        ("prognosis > 0.5", {}),
        ("prognosis > 0.5 and b > 0", {"outcome": "bounded"}),
        ("w == 1", {"effect": 30}),
        ("w == 1 and b > 0", {"effect": 30}),
        ("expected > 1", {"varying": 3}),
        ("a > 1 and b > 0", {"outcome": "binary", "noise": lambda rng, table: rng.normal(size=len(table)) / 10}),
        ("index < 4", {"outcome": "binary"}),
    ],
)
def test_a_group_that_merely_predicts_the_outcome_is_answered(rule, design):
    table = simple(n=1500, **design)
    fit = quick(table)
    table["prognosis"] = table.y + np.random.default_rng(9).normal(size=len(table)) / 2
    group = table.join(fit.units()).eval(rule)
    average = fit.average(group)
    assert np.isfinite([average.low, average.high]).all()


def test_a_group_of_panel_units_whose_levels_lie_far_apart_is_answered():
    table = P.assign(y=P.y + 100 * P.state)
    assert quick(table, **PANEL).average(table.state >= 20).sign == 1


def test_with_an_instrument_a_group_defined_by_uptake_is_refused():
    table = encouraged()
    fit = quick(table, instrument="z")
    assert fit.average(table.z == 1).sign == 1
    for ask in (fit.average, fit.compliers):
        with pytest.raises(ice.InputError, match="defined by 'w'"):
            ask(table.w == 1)
