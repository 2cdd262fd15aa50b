"""Whatever the table and the settings, there are only finite answers and InputErrors."""

from contextlib import suppress
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from made_up import PROCEDURES, quick, simple

import ice_core as ice

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NUMBERS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "huge": lambda rng, n: 1e15 * rng.normal(size=n),
    "tiny": lambda rng, n: 1e-15 * rng.normal(size=n),
    "wild": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "binary": lambda rng, n: rng.integers(2, size=n),
    "rare": lambda rng, n: 1 * (np.arange(n) == 1),
    "count": lambda rng, n: rng.poisson(2, n),
    "zero-heavy": lambda rng, n: np.maximum(rng.normal(size=n) - 0.5, 0),
}
COLUMNS = NUMBERS | {
    "constant": lambda rng, n: np.ones(n),
    "text": lambda rng, n: rng.choice(["p", "P ", "q", "r"], n),
    "category": lambda rng, n: pd.Categorical(rng.integers(3, size=n), range(5)),
    "nullable": lambda rng, n: pd.array(rng.integers(4, size=n), "Int64"),
    "date": lambda rng, n: pd.to_datetime(rng.integers(999, size=n), unit="D"),
}
DESIGNS = [
    {},
    {"cluster": "group"},
    {"strata": "group"},
    {"exact": "group"},
    {"exact": "b"},
    {"weights": "weight"},
    {"dose": True},
    {"dose": True, "strata": "group"},
    {"instrument": "z"},
    {"instrument": "z", "dose": True, "cluster": "group"},
    {"unit": "group", "time": "period"},
    {"unit": "group", "time": "period", "weights": "weight"},
]
METHODS = [{}, {}, {"adjustment": "learned"}, {"adjustment": "none"}, {"as_published": True}]
MATCHINGS = [
    *PROCEDURES,
    ice.Matching(pool=1),
    ice.Matching(pool=(1, "100%"), caliper=0.5, distance_weighted=True),
    ice.Matching("mahalanobis", 2, caliper=1.0, distance_weighted=True),
]


@st.composite
def studies(draw):
    n, rng = draw(st.sampled_from([6, 9, 16, 40, 90])), np.random.default_rng(draw(st.integers(0, 999)))
    kinds = {"y": NUMBERS, "a": COLUMNS, "b": COLUMNS}
    table = pd.DataFrame({name: kinds[name][draw(st.sampled_from(list(kinds[name])))](rng, n) for name in kinds})
    group, period = np.divmod(np.arange(n), draw(st.integers(2, 5)))
    design = draw(st.sampled_from(DESIGNS))
    w = (group % 2 == 1) & (period > group % 3) if "unit" in design else rng.permutation(n) < max(3, n * rng.random())
    table = table.assign(w=w * (rng.exponential(size=n) if "dose" in design else 1), group=group, period=period)
    table = table.assign(z=w ^ (rng.random(n) < 0.2), weight=rng.lognormal(0, 2, n), form=rng.integers(2, size=n))
    for name in draw(st.lists(st.sampled_from(["a", "b", "y"]), max_size=2)):
        table[name] = table[name].mask(rng.random(n) < 0.25)
    choices = {"covariates": draw(st.sampled_from([("a", "b"), "a", ()])), "matching": draw(st.sampled_from(MATCHINGS))}
    return table, design | choices | draw(st.sampled_from(METHODS))


def assert_finite(answer):
    """An average over too few units or clusters has no interval, by design; its mean is still a number."""
    if isinstance(answer, ice.Estimate):
        assert np.isfinite(answer.mean)
        assert np.isnan([answer.low, answer.high]).all() or -np.inf < answer.low <= answer.high < np.inf
    elif is_dataclass(answer):
        for field in fields(answer):
            assert_finite(getattr(answer, field.name))
    elif isinstance(answer, pd.DataFrame) and "mean" in answer:
        assert_finite(answer.drop(columns=["low", "high"]).to_numpy(float))
    else:
        assert np.isfinite(np.asarray(answer, float)).all()


def questions(fit, table):
    unit = fit.units().index[0]
    yield from (fit.units, fit.with_rho(fit.rho if fit.method.as_published else 1).units, fit.verdicts, fit.average)
    yield from (fit.share_negative, fit.risks, fit.dose_response, fit.by_event_time, fit.compliers)
    yield lambda: fit.average(table.w > 0)
    yield lambda: fit.difference(table.form == 0, table.form == 1)
    yield lambda: fit.donors(unit)
    yield lambda: fit.unit_draws(unit)
    yield lambda: fit.along("a")
    yield lambda: fit.predict(table)
    yield lambda: fit.compliers(monotone=False)
    yield lambda: fit.two_stage().units(0.95, monotone=True)
    yield lambda: fit.two_stage().monotonicity().estimate
    yield lambda: fit.versions("form").p_violated
    yield lambda: fit.versions("form").pair().units(0.1)


def assert_answers_are_finite(fit, table):
    assert_finite(fit.units())
    for ask in questions(fit, table):
        with suppress(ice.InputError):
            assert_finite(ask())


@settings(max_examples=300, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(studies())
def test_any_study_gives_finite_answers_or_an_input_error(study):
    table, options = study
    with suppress(ice.InputError):
        assert_answers_are_finite(quick(table, draws=100, **options), table)


def test_a_covariate_known_only_for_unmatched_units_does_no_harm():
    table = simple(n=100).assign(site=np.minimum(np.arange(100), 20), a=lambda t: t.a.head(20))
    assert_finite(quick(table, exact="site").units())


T = simple(n=60).assign(form=np.arange(60) % 2)
WIDE = T.join(pd.DataFrame(np.random.default_rng(1).normal(size=(60, 90))))
AWKWARD = {
    "six rows": (T.head(6).assign(w=[0, 0, 0, 1, 1, 1]), ("a", "b")),
    "no covariates": (T, ()),
    "more covariates than rows": (WIDE, range(90)),
    "heavy ties": (T.round(), ("a", "b")),
    "collinear": (T.eval("b = 2 * a"), ("a", "b")),
    "separated": (T.assign(w=1 * (T.a + T.b > 0)), ("a", "b")),
    "no noise": (T.eval("y = a + w"), ("a", "b")),
    "one event": (T.assign(y=T.index == 3), ("a", "b")),
}


@pytest.mark.parametrize("options", METHODS[1:])
@pytest.mark.parametrize("case", AWKWARD)
def test_an_awkward_study_is_answered(case, options):
    table, covariates = AWKWARD[case]
    fit = quick(table, covariates, matching=list(PROCEDURES), **options)
    assert fit.average().low <= fit.average().high
    assert_finite(fit.spread())
    assert_finite(fit.quantiles())
    assert_answers_are_finite(fit, table)
