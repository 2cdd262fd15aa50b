import csv
import re

import numpy as np
import pandas as pd
import pytest

import ice_core as ice
from ice_core.report.documents.spreadsheets import as_csv
from ice_core.report.text import comparisons, sentences
from ice_core.report.text.headline import first_sentence
from ice_core.report.text.voice import Voice, number, percent
from ice_core.simulation import flaws
from ice_core.simulation.designs import no_effect


def fitted(study, **options):
    fit = ice.estimate(study.table, **study.keywords, adjustment="linear", **options)
    return fit, Voice.of(fit, higher_is_better=True)


@pytest.mark.parametrize(
    ("value", "precision", "text"),
    [(1794.3, 1300, "1,790"), (-0.0851, 0.09, "−0.085"), (-0.0001, 3, "0.0"), (0.4567, None, "0.457"), (0, None, "0")],
)
def test_digits_follow_the_interval(value, precision, text):
    assert number(value, precision) == text


def test_a_probability_is_never_rounded_to_certainty():
    assert [percent(p) for p in (0, 0.5, 1)] == ["under 1%", "50%", "over 99%"]


def test_with_no_effect_nobody_is_said_to_be_helped_or_harmed():
    fit, voice = fitted(no_effect(np.random.default_rng(0)))
    assert first_sentence(fit, voice).startswith("These data cannot tell")
    assert "clearly" not in sentences.individuals(fit.verdicts(), voice, None, len(fit.study))


def test_the_headline_speaks_of_the_arm_that_can_be_compared():
    study = no_effect(np.random.default_rng(0))
    far = (study.table.w == 0) & (study.table.x6 > 0)
    fit, voice = fitted(study.with_columns(x5=study.table.x5 + 8 * far))
    assert "among the treated" in first_sentence(fit, voice)
    assert "extrapolation" in first_sentence(*fitted(flaws.poor_overlap(np.random.default_rng(0))))


def test_a_download_keeps_formulas_as_text_and_numbers_as_numbers():
    table = pd.DataFrame({"=name": ["=1+1", "@x", "plain"], "effect": [-1.5, 2, 3]})
    rows = list(csv.reader(as_csv(table).decode("utf-8-sig").splitlines()))
    assert rows == [["'=name", "effect"], ["'=1+1", "-1.5"], ["'@x", "2"], ["plain", "3"]]


def test_a_comparison_of_arms_names_the_largest_in_percentage_points():
    rng = np.random.default_rng(0)
    arm = rng.choice(["control", "card", "visit"], 1500)
    table = pd.DataFrame({"arm": arm, "voted": rng.random(1500) < 0.3 + 0.4 * (arm == "visit")})
    fit = ice.estimate(table, "arm", "voted", treated="card", control="control")
    rows = ice.compare(fit)
    assert re.search(r"^1 of 2 .* “visit”, [34]\d\.\d percentage points.* lies clear", comparisons.finding(rows))
    assert comparisons.table(rows, fit, {"voted": "turnout"}).Outcome.tolist() == ["turnout (points)"] * 2
