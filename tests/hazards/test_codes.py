"""What a file declares about its codes, and covariates that give something away."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from made_up import covers, quick, simple

import ice_core as ice
from ice_core.data.codes import non_answers
from ice_core.data.preparation import ChangeType, Cut
from ice_core.data.suspicions import suspicions
from ice_core.report.text.voice import Voice
from ice_core.settings import Roles


def labelled(table, **labels):
    table = table.copy()
    table.attrs = {"value_labels": labels}
    return table


def doubts(table, *covariates):
    return " ".join(one.warning for one in suspicions(table, Roles("w", "y", covariates)))


def test_dont_know_is_left_out_and_counted():
    table = simple(outcome="ordinal")
    unsure = (table.w == 1) & (table.index < 50)
    coded = labelled(table.assign(y=table.y.mask(unsure, 8)), y={1: "Low", 5: "High", 8: "Don't know"})
    fit = quick(coded)
    assert fit.average() == quick(table[~unsure]).average()
    assert fit.left_out == {"'y' is “Don't know”": unsure.sum()}
    assert "8.0" not in fit.notes[0] and "8 (“Don't know”) in 'y'" in fit.notes[0]
    assert Cut("y", 3).apply(coded)["y >= 3"].isna().sum() == unsure.sum()
    assert quick(ChangeType("y", "number").apply(coded)).left_out == {}


def test_an_ordered_category_skips_its_dont_know():
    table = simple(outcome="ordinal")
    words = np.array(["", "bad", "poor", "fair", "good", "best"])[table.y.astype(int)]
    words = pd.Categorical(
        np.where(table.index < 9, "Refused", words), ["bad", "poor", "Refused", "fair", "good", "best"], ordered=True
    )
    assert quick(table.assign(y=words)).average() == quick(table[9:]).average()


@pytest.mark.parametrize(
    ("label", "blank"),
    [
        *(
            (label, True)
            for label in ("Don’t know", "8. DK", "-9. Refused", "Refused / no answer", "N/A", "Not applicable")
        ),
        *((label, False) for label in ("Refused surgery", "Missing teeth", "Native", "Dkk 500", "Not at all")),
    ],
)
def test_which_labels_are_no_answer(label, blank):
    table = labelled(pd.DataFrame({"y": [1, 2, 8]}), y={8: label})
    assert non_answers(table, "y") == [8] * blank


def test_refused_is_an_answer_beside_one_other():
    assert non_answers(labelled(pd.DataFrame({"y": [1, 2]}), y={1: "Approved", 2: "Refused"}), "y") == []


@pytest.mark.parametrize("declared", ["labels", "measure"])
def test_nominal_codes_are_categories(tmp_path, declared):
    rng = np.random.default_rng(0)
    table = simple(n=1000).assign(region=rng.integers(1, 6, 1000))
    even = table.region % 2 == 0
    table = table.assign(w=1 * (rng.random(1000) < 0.25 + 0.5 * even)).eval("y = a + 2 * @even")
    table["y"] += rng.normal(size=1000)
    about = (
        {"variable_value_labels": {"region": dict(enumerate("ABCDE", 1))}}
        if declared == "labels"
        else {"variable_measure": {"region": "nominal"}}
    )
    pyreadstat.write_sav(table, str(tmp_path / "study.sav"), **about)
    fit = quick(ice.read_table(tmp_path / "study.sav"), ["a", "region"])
    assert covers(fit.average(), 0)
    assert "region (as categories)" in ice.brief(fit)


def test_a_nominal_outcome_is_asked_about():
    table = labelled(simple().assign(y=np.arange(200) % 3 + 1), y={1: "Bus", 2: "Car", 3: "Train"})
    assert "codes for categories: 1 is “Bus”" in doubts(table)


def test_yes_and_no_go_by_their_labels():
    table = simple(outcome="binary")
    turned = labelled(
        table.eval("y = 2 - y").eval("w = 2 - w"), y={1: "Yes", 2: "No"}, w={1: "Yes, offered", 2: "No, not offered"}
    )
    assert quick(turned).average() == quick(table).average()
    assert Voice.of(quick(turned)).outcome == "the chance of “y”"
    assert Voice.of(quick(labelled(table, y={0: "Alive", 1: "Dead"}))).outcome == "the chance of “y” = Dead"


def test_two_codes_with_one_label_are_both_offered():
    table = labelled(simple().assign(w=np.arange(200) % 3), w={0: "Drug", 1: "Other", 2: "Other"})
    with pytest.raises(ice.Question) as question:
        quick(table, treated=0)
    assert question.value.choices == {"Other (1)": 1, "Other (2)": 2}


RESTATED = {
    "days lived": lambda table: table.assign(c=table.y.clip(upper=1), y=table.y < 1),
    "a later death": lambda table: table.assign(c=table.y > 0, y=table.y > 1),
    "a date of death": lambda table: table.assign(c=table.b.where(table.y > 1), y=table.y > 1),
    "its logarithm": lambda table: table.assign(c=table.y, y=np.exp(table.y)),
    "its bands, in words": lambda table: table.assign(c=pd.cut(table.y, 4, labels=list("dbca")).astype(str)),
    "the score after": lambda table: table.assign(c=table.y + 3 * table.a),
}


@pytest.mark.parametrize("name", RESTATED)
def test_a_covariate_that_restates_the_outcome_is_asked_about(name):
    assert "'c' all but gives away" in doubts(RESTATED[name](simple(n=400)), "a", "b", "c")


@pytest.mark.parametrize("outcome", ["y = y + 12 * b", "y = y + 4 * b > 0"])
def test_a_strong_predictor_is_not(outcome):
    assert not doubts(simple(n=2000).eval(outcome), "a", "b")


def test_an_open_question_withholds_the_all_clear():
    fit = quick(RESTATED["its logarithm"](simple()), ["a", "c"])
    assert "Look closer at open questions" in ice.brief(fit)


@pytest.mark.parametrize("options", [{}, {"supported_only": True}])
def test_a_cut_off_is_named_and_refused(options):
    table = simple(n=400).eval("w = b < 0.5")
    table.loc[:2, "w"] = ~table.w
    with pytest.raises(ice.InputError, match=r"cut-off in 'b', at about 0\.5.*regression discontinuity"):
        quick(table, **options)
    assert "cut-off in 'b'" in doubts(table, "a")


def test_rows_numbered_by_arm_are_no_cut_off():
    assert not doubts(simple().sort_values("w").assign(person=np.arange(200)), "a")


def test_not_sure_is_a_step_only_within_a_scale():
    table = pd.DataFrame({"y": [1, 2, 3]})
    assert non_answers(labelled(table, y={1: "Yes", 2: "No", 3: "Not sure"}), "y") == [3]
    assert non_answers(labelled(table, y={1: "Agree", 2: "Not sure", 3: "Disagree"}), "y") == []
