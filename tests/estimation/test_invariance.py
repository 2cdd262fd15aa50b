"""What must not change an answer."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from made_up import PROCEDURES, clustered, panel, quick, simple, with_blanks
from pandas.testing import assert_frame_equal

import ice_core as ice

TABLE = simple(n=120, varying=0.5)


def assert_same(fit, other):
    assert_frame_equal(fit.units().sort_index(), other.units().sort_index(), check_exact=True)
    assert fit.average() == other.average()


@pytest.mark.parametrize("matching", PROCEDURES)
def test_row_order_changes_nothing(matching):
    assert_same(quick(TABLE, matching=matching), quick(TABLE[::-1], matching=matching))


def test_row_order_changes_nothing_when_rows_differ_only_in_their_cluster():
    table = clustered().assign(y=lambda t: t.y > 0)
    assert quick(table, (), cluster="village").average() == quick(table[::-1], (), cluster="village").average()


def test_column_order_changes_nothing():
    options = {"adjustment": "learned"}
    assert_same(quick(TABLE, **options), quick(TABLE.iloc[:, ::-1], ("b", "a"), **options))


@pytest.mark.parametrize("options", [{"adjustment": "learned"}, {"adjustment": "none"}, {"as_published": True}])
def test_the_number_of_threads_changes_nothing(options):
    table = with_blanks(simple(n=400))
    one, three = (quick(table, matching=list(PROCEDURES), threads=threads, **options) for threads in (1, 3))
    assert_same(one, three)


def test_the_seed_changes_the_draws_but_hardly_the_answer():
    first, second = (quick(TABLE, seed=seed).average() for seed in (1, 2))
    assert 0 < abs(first.mean - second.mean) < first.sd / 2


@pytest.mark.parametrize("scale", [1e-15, 1000, 1e15])
@pytest.mark.parametrize("adjustment", ["learned", "linear", "none"])
def test_effects_follow_the_outcomes_units_and_ignore_the_covariates(scale, adjustment):
    rescaled = TABLE.assign(y=(TABLE.y - 50) * scale, a=TABLE.a * 1e-200, b=TABLE.b * 1e9 + 1e10)
    fit, other = (quick(table, adjustment=adjustment) for table in (TABLE, rescaled))
    sizes = other.units().drop(columns="p_positive") / scale
    assert_frame_equal(sizes, fit.units()[sizes.columns], atol=1e-3)
    assert other.average().low / scale == pytest.approx(fit.average().low, abs=1e-3)


def test_swapping_the_arms_turns_the_effect_round():
    forward, backward = quick(TABLE).average(), quick(TABLE, treated=0).average()
    assert backward.mean == pytest.approx(-forward.mean, abs=forward.sd / 3)


@pytest.mark.parametrize(
    "recode",
    [
        lambda t: t.convert_dtypes(),
        lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
        lambda t: t.astype(object),
        lambda t: t.assign(b=t.b.map(Decimal), unused=[[1, 2]] * len(t)),
        lambda t: t.assign(b=pd.to_datetime(t.b, unit="D").dt.date),
        lambda t: t.assign(w=t.w == 1),
        lambda t: t.assign(w=t.w.map({0: "Control", 1: "treated "}).astype("category")),
        lambda t: t.assign(b=pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(t.b, "D")),
    ],
    ids=["nullable", "arrow", "object", "decimals", "calendar dates", "truth values", "categories", "dates"],
)
def test_how_a_column_is_stored_changes_nothing(recode):
    table = with_blanks(TABLE).assign(b=(100 * TABLE.b).round())
    assert_frame_equal(quick(recode(table)).units(), quick(table).units(), atol=1e-4)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 8] * 60),
        pd.Index([f"u{k}" for k in range(120)]),
        pd.MultiIndex.from_product([range(60), ["left", "right"]]),
    ],
    ids=["repeated", "text", "two levels"],
)
def test_answers_come_under_the_tables_own_index(index):
    table = TABLE.set_axis(index)
    fit, plain = quick(table), quick(TABLE)
    assert_frame_equal(fit.units(), plain.units().set_axis(index))
    assert fit.average(table.a > 0) == plain.average(TABLE.a > 0)
    if index.is_unique:
        assert fit.donors(index[3]).index.equals(index[plain.donors(3).index])


@pytest.mark.parametrize("kind", [object, "category", pd.CategoricalDtype(range(2000, 2008), ordered=True)])
def test_how_a_panels_time_is_stored_changes_nothing(kind):
    plain, other = (quick(table, unit="state", time="year") for table in (panel(), panel().astype({"year": kind})))
    assert_same(plain, other)


def test_column_names_need_not_be_text():
    table = TABLE[["w", "y", "a", "b"]].set_axis(range(4), axis=1)
    assert_same(ice.estimate(table, 0, 1, np.arange(2, 4), adjustment="linear", draws=200), quick(TABLE))


def test_later_edits_to_the_table_do_not_reach_a_fit():
    table = TABLE.copy()
    fit = quick(table)
    before = fit.along("b")
    table.loc[:, "b"] = 0.0
    assert_frame_equal(fit.along("b"), before)
