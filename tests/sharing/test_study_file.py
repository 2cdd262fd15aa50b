import dataclasses
import datetime
import decimal
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from keep_saved_files import BRIEFED, STEPS
from sharing_studies import DESIGNS, LINEAR, answers, estimate, fitted, people

import ice_core as ice
from ice_core.effects.splits import Split
from ice_core.matching.matcher import PROCEDURES
from ice_core.report import saving
from ice_core.report.context import Context
from ice_core.report.saving import archive, files
from ice_core.report.saving.records import BY_HOLDER, Packer
from ice_core.report.saving.schema import RECORDS
from ice_core.sampler.outcome_kinds import OUTCOME_KINDS

VERSION_1 = Path(__file__).with_name("version_1")


def rewritten(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        members = {name: source.read(name) for name in source.namelist()}
    documents = {name: json.loads(members[name]) for name in ("format.json", "study.json")}
    change(documents["format.json"], documents["study.json"]["fit"]["effects"], members)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as target:
        for name, member in (members | {name: json.dumps(one) for name, one in documents.items()}).items():
            target.writestr(name, member)
    return out.getvalue()


@pytest.fixture(scope="module")
def content():
    return saving.as_bytes(fitted("clusters"))


@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_reopens_with_identical_answers(design, tmp_path):
    fit = fitted(design)
    saving.save(fit, tmp_path / "study.ice")
    again = ice.load(tmp_path / "study.ice")
    assert (again.method, again.study.roles, again.rho) == (fit.method, fit.study.roles, fit.rho)
    assert again.units().equals(fit.units())
    np.testing.assert_equal(answers(again), answers(fit))


@pytest.mark.parametrize("design", DESIGNS)
def test_files_of_version_1_still_give_their_answers(design):
    stored = np.load(VERSION_1 / "answers.npz")
    for name, value in answers(ice.load(VERSION_1 / f"{design}.ice")).items():
        slack = 0.2 if name == "interval" else 1e-4  # Its draws are made anew, from NumPy's streams.
        np.testing.assert_allclose(value, stored[f"{design} {name}"], rtol=1e-4, atol=slack, err_msg=name)


def test_files_of_version_1_keep_their_context():
    context = saving.open_study(VERSION_1 / "published.ice").context
    assert (context.origin.steps, context.origin.reading, len(context.origin.raw)) == (STEPS, {"decimal": ","}, 5)
    assert (context.title, context.higher_is_better, context.choices) == ("A title", False, {"against": "b"})
    assert context.subgroups == ((Split("a", cuts=(0.0,)),),)
    context = saving.open_study(VERSION_1 / "briefed.ice").context
    assert (context.names, context.outcomes, context.stakes) == (BRIEFED.names, BRIEFED.outcomes, BRIEFED.stakes)


def test_the_files_of_version_1_hold_every_record_and_the_manual_names_each():
    documents = "".join(zipfile.ZipFile(path).read("study.json").decode() for path in VERSION_1.glob("*.ice"))
    manual = (Path(__file__).parents[2] / "docs" / "sharing.md").read_text("utf-8")
    assert [record.name for record in RECORDS if f'"is": "{record.name}"' not in documents] == []
    assert [record.name for record in RECORDS if f"`{record.name}`" not in manual] == []


def test_the_schema_leaves_nothing_of_a_fit_behind(monkeypatch):
    seen, pack = [], Packer.__call__
    monkeypatch.setattr(Packer, "__call__", lambda self, value: (seen.append(value), pack(self, value))[1])
    for design in DESIGNS:
        saving.as_bytes(fitted(design))
    assert {*PROCEDURES.values(), *OUTCOME_KINDS} <= BY_HOLDER.keys()
    for value in seen:
        if (record := BY_HOLDER.get(type(value))) and record.build is None:
            held = [f.name for f in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else vars(value)
            assert set(held) == set(record.paths.values()), record.name


INDEXES = {
    "range": pd.RangeIndex(5, 245, 2, name="row"),
    "repeats": pd.Index([7, 3] * 60),
    "levels": pd.MultiIndex.from_product([range(60), ["x", "y"]], names=["house", None]),
    "days": pd.date_range("2020-01-01", periods=120, tz="Europe/Zurich"),
    "mixed": pd.Index([1, "1", (2, 3), *range(10, 127)], tupleize_cols=False),
}


@pytest.mark.parametrize("index", INDEXES)
def test_the_table_keeps_its_index_types_and_attrs(index):
    odd = [1, "1", None, 2.5, np.nan, True, decimal.Decimal("1.10"), datetime.date(2020, 1, 2), pd.NA, [1], b"x", "é"]
    table = people().assign(
        mixed=pd.Series(odd * 10, dtype=object).to_numpy(),
        nullable=pd.array([1, None] * 60, "Int16"),
        words=pd.array(["007", None] * 60, "string[python]"),
        ranks=pd.Categorical([3, 1, None] * 40, [3, 2, 1], ordered=True),
        bands=lambda t: pd.cut(t.a, 3),
        seconds=pd.date_range("2020-01-01", periods=120, unit="s"),
        months=pd.period_range("2020-01", periods=120, freq="M"),
        single=lambda t: t.a.astype("float32"),
    )
    table[7], table.index = 1.5, INDEXES[index]
    table.attrs = {"labels": {"y": "Yield"}, "value_labels": {"w": {0: "No", 1.5: "Odd"}}}
    again = ice.load(saving.as_bytes(estimate(table, **LINEAR))).study.table
    pd.testing.assert_frame_equal(again, table, check_exact=True)
    assert again.attrs == table.attrs
    assert [type(cell) for cell in again.mixed[:12]] == [type(cell) for cell in odd]


def test_a_setting_that_the_file_lacks_takes_its_default(content):
    older = rewritten(content, lambda label, effects, members: effects["method"].pop("supported_only"))
    assert ice.load(older).method == fitted("clusters").method


def _pickled(label, effects, members):
    np.save(file := io.BytesIO(), np.array([{}], object))
    members[effects["study"]["rows"]["file"]] = file.getvalue()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda label, effects, members: label.update(version=saving.VERSION + 1), "newer"),
        (lambda label, effects, members: effects["method"].update(invented=True), "newer"),
        (lambda label, effects, members: label.update(format="another"), "damaged"),
        (lambda label, effects, members: members.pop(effects["study"]["table"]["file"]), "damaged"),
        (lambda label, effects, members: effects["missing"].update(quantiles=effects["missing"]["mean"]), "damaged"),
        (_pickled, "damaged"),
    ],
)
def test_newer_and_inconsistent_files_are_refused(content, change, cause):
    with pytest.raises(ice.InputError, match=cause):
        ice.load(rewritten(content, change))


def test_damaged_missing_and_oversized_files_are_refused(content, monkeypatch, tmp_path):
    flipped = bytearray(content)
    flipped[content.index(b"tables/") + 300] ^= 1
    for damaged in (b"", b"a,b\n1,2\n", content[: len(content) // 2], bytes(flipped)):
        with pytest.raises(ice.InputError, match="damaged"):
            ice.load(damaged)
    with pytest.raises(ice.InputError, match="cannot be opened"):
        ice.load(tmp_path / "absent.ice")
    monkeypatch.setattr(archive, "MOST_BYTES", 10_000)
    for attempt in (lambda: ice.load(content), lambda: saving.as_bytes(fitted("clusters"))):
        with pytest.raises(ice.InputError, match="larger than"):
            attempt()


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "study.ice"
    path.write_bytes(b"earlier")
    with pytest.raises(ice.InputError, match="cannot hold"):
        files.save(fitted("clusters"), path, Context(choices={"odd": object()}))
    with pytest.raises(ice.InputError, match="cannot be written"):
        files.save(fitted("clusters"), tmp_path / "absent" / "study.ice")
    assert [(one.name, one.read_bytes()) for one in tmp_path.iterdir()] == [("study.ice", b"earlier")]
