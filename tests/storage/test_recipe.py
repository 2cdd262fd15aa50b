import json
from dataclasses import fields, replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from small_studies import EVERY_MATCHING, EVERY_STEP, people

import ice_core as ice
from ice_core.analysis import Analysis, Fingerprint, ResearchQuestion, Source
from ice_core.data.preparation import KeepRows, Step
from ice_core.data.reading.records import Options
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Split
from ice_core.settings import Method, Roles
from ice_core.storage.recipe import STEPS, as_recipe, read_recipe

FULL = Analysis(
    Source("é", "about", "é.csv", None, Options(sheet=2, types={"is": "text"}), Fingerprint.of(people())),
    (*EVERY_STEP, KeepRows("a", "in", (np.inf, 2**60 + 1, "007", True))),
    Roles("w", ("y", 1), ("a", 7), (np.int64(1),), (False,), cluster="school"),
    Method(tuple(EVERY_MATCHING), "linear", priors=(ice.UnitPrior(pd.Timestamp("2020-01-01"), 1, 2),), seed=3),
    ResearchQuestion(
        False,
        "id",
        0.4,
        ((7, "seven"),),
        ((Split("a", cuts=(0.5,)), Split("day", (pd.Timestamp("2021-02-03"),))),),
        ("b",),
        True,
        Stakes(cost=2, budget=100, without=("a",)),
        True,
        "A title",
        "Two\nlines",
    ),
    ("'a' really holds 99",),
)


def test_everything_comes_back_equal_and_hashable():
    assert all(
        getattr(FULL.question, one.name) != getattr(ResearchQuestion(), one.name) for one in fields(FULL.question)
    )
    assert set(STEPS.values()) == set(get_args(Step))
    for analysis in (FULL, Analysis()):
        again = read_recipe(as_recipe(analysis))
        assert (again, hash(again)) == (analysis, hash(analysis))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_opens_as_editors_save_it(encoding):
    assert read_recipe(as_recipe(FULL).replace("\n", "\r\n").encode(encoding)) == FULL


def test_the_direction_is_said_once():
    assert as_recipe(FULL).count("higher_is_better") == 1
    assert FULL.with_question(higher_is_better=True).question.stakes.higher_is_better is True
    assert replace(FULL.question, stakes=Stakes(True)).stakes.higher_is_better is False


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda tree: tree["roles"].update(covariats=[]), "no setting 'roles.covariats'"),
        (lambda tree: tree["roles"].update(covariates="age"), "'roles.covariates' is not usable"),
        (lambda tree: tree["method"].update(draws=5), "draws must be"),
        (lambda tree: tree["question"].update(rho=2), "rho must lie"),
        (lambda tree: tree["steps"][0].update(step="exec"), "no step 'exec'"),
        (lambda tree: tree["steps"][0].update(operator="~"), "steps.0"),
        (lambda tree: tree["steps"][1].pop("step"), "'steps.1' needs"),
        (lambda tree: tree["question"]["stakes"].update(higher_is_better=True), "belongs in 'question'"),
        (lambda tree: tree["method"]["matching"][0].update(method="nearest"), "no matching method 'nearest'"),
        (lambda tree: tree.update(version=99), "upgrade"),
        (lambda tree: tree.pop("format"), "is no recipe"),
    ],
)
def test_a_faulty_recipe_is_refused_with_the_place(change, said):
    tree = json.loads(as_recipe(FULL))
    change(tree)
    with pytest.raises(ice.InputError, match=said):
        read_recipe(json.dumps(tree))


@pytest.mark.parametrize("content", [b"", b"[1]", b"{\n,", b"\xff\x00", b"[" * 100_000, b" " * 3_000_000], ids=range(6))
def test_anything_else_is_refused(content):
    with pytest.raises(ice.InputError, match=r"no recipe|not valid JSON"):
        read_recipe(content)
