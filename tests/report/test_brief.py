import json
import re

import numpy as np
import pytest
from markupsafe import escape
from plotly.offline import get_plotlyjs
from small_studies import DESIGNS, LINEAR, estimate, fitted, people

import ice_core as ice
from ice_core.effects.splits import Split
from ice_core.report.context import Context
from ice_core.report.documents.disclosure import large_enough, safe_bars
from ice_core.report.text.headline import first_sentence
from ice_core.report.text.voice import Voice
from ice_core.result import open_study
from ice_core.simulation.village import village_study


def own_part(page):
    return page.replace(get_plotlyjs(), "")


@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_gets_the_pages_headline_and_names_nobody(design):
    fit = fitted(design)
    page = own_part(ice.brief(fit))
    assert escape(first_sentence(fit, Voice.of(fit))) in page
    assert not re.search(r"\bp\d{3}\b|\b(src|href)=", page)
    assert ("As published" in page) == (design == "published")


def test_users_text_stays_text():
    name = "</script><img src=x.png>"
    table = people().rename(columns={"y": name, "b": f"{name}b"})
    fit = estimate(table, outcome=name, covariates=["a"], **LINEAR)
    page = own_part(ice.brief(fit, f"{name} title", "{{ 1 + 1 }} <b>", subgroups=[Split(f"{name}b", cuts=(0.0,))]))
    assert "<img" not in page
    assert "&lt;/script&gt;&lt;img src=x.png&gt; title" in page
    assert "{{ 1 + 1 }} &lt;b&gt;" in page


def test_small_groups_and_small_bars_are_absent_from_the_source():
    table = people().assign(place=["Tinytown"] * 4 + ["Middleton"] * 36 + ["Bigcity"] * 80)
    fit = estimate(table, **LINEAR)
    page = own_part(ice.brief(fit, subgroups=[Split("place", ("Tinytown", "Middleton", "Bigcity"))]))
    assert ("Tinytown" in page, "Middleton" in page, "Bigcity" in page) == (False, False, True)
    charts = [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', page)]
    bars = [share for chart in charts for trace in chart["data"] if trace["type"] == "bar" for share in trace["y"]]
    assert round(min(bars) * len(table)) >= 10


def test_one_panel_units_many_rows_are_no_group():
    assert len(safe_bars(np.zeros(90), np.arange(90) % 9)[0]) == 0
    assert safe_bars(np.zeros(90), np.arange(90) % 10)[1].tolist() == [1]


def test_an_outlier_leaves_no_trace_in_the_bars():
    values, who = np.random.default_rng(0).normal(size=500), np.arange(501)
    np.testing.assert_equal(safe_bars(np.append(values, 50), who), safe_bars(np.append(values, 9000), who))


def test_withheld_groups_cannot_be_had_by_subtraction():
    assert large_enough({"a": 3, "b": 20, "c": 50}) == ["c"]
    assert large_enough({"a": 6, "b": 6, "c": 50, "d": 10}) == ["c", "d"]


def test_the_brief_takes_the_analysts_words_other_outcomes_and_a_targeting_decision():
    table = village_study()
    fit = ice.estimate(table, "invited", "attendance", ["distance_km"], adjustment="linear")
    targeting, names = fit.target(higher_is_better=True, share=0.3), {"attendance": "the <b>turnout"}
    page = ice.brief(fit, names=names, outcomes=["missing_funds"], targeting=targeting).split("<script>")[0]
    for words in ("raised the &lt;b&gt;turnout by", "of 2 comparisons", "<td>missing_funds</td>", "Treating the 30%"):
        assert words in page
    context = Context(names=names, outcomes=("missing_funds",), stakes=targeting.stakes)
    again = Context.of(open_study(context.result(fit).study_file()).analysis)
    assert (again.names, again.outcomes, again.stakes) == (names, context.outcomes, context.stakes)


def test_a_brief_cannot_speak_of_one_direction_and_target_by_the_other():
    fit = fitted("learned")
    with pytest.raises(ice.InputError, match="disagree"):
        ice.brief(fit, higher_is_better=False, targeting=fit.target(higher_is_better=True))
