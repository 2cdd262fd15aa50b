"""The Data page's ways in: an upload, with the reader's questions and assumptions, or a saved study."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from ice_core.base.errors import InputError, Question
from ice_core.data.columns import categories, spelling
from ice_core.data.reading import EXTENSIONS, read_file
from ice_core.data.reading.limits import MAX_BYTES
from ice_core.matching.matcher import WITH_POOL_SIZE
from ice_core.report import saving
from ice_core.report.context import Origin
from ice_core.report.text.tables import row_names
from ice_core.server.hosting import MEGABYTE
from ice_core.server.jobs import Job
from ice_core.server.memo import size_of
from ice_core.settings import Matching, Method, Roles
from pages.state.visitors import STORE, workspace
from pages.state.workspace import Data, Request, Result, Upload
from pages.views.design.method_form import POOLS
from pages.views.design.roles_form import choices_for
from pages.widgets.controls import uploader
from pages.widgets.display import literal, refusals, text
from pages.widgets.waiting import failure_of, progress, soon_finished, start_run

BETTER = {True: "Higher", False: "Lower", None: "Neither"}
REQUESTED = "requested method"  # Among the saved choices, since a run may settle what the form left open.


def study_uploader() -> None:
    label = "Upload a study, one row a unit: CSV, Excel, Stata, SPSS, SAS, R or Parquet. Or reopen a saved .ice file"
    uploader(
        label,
        "upload",
        _start_reading,
        f"A data file may have {MAX_BYTES // MEGABYTE} MB, and be {', '.join(EXTENSIONS)}.",
    )
    _follow_reading()


def _start_reading(upload: Upload) -> None:
    space = workspace()
    earlier = space.data
    # The same file read another way keeps its preparation, if that still applies.
    steps = earlier.steps if earlier and earlier.upload and earlier.upload.content is upload.content else ()

    def task(_: object) -> Data | saving.Saved:
        if upload.name.lower().endswith(saving.EXTENSION):
            saved = saving.open_study(upload.content, f"'{upload.name}'")
            STORE.make_room(space, size_of((saved.fit, saved.fit.study.table)), f"'{upload.name}'")
            return saved
        reading = read_file(upload.content, upload.name, **upload.keywords)
        STORE.make_room(space, size_of(reading.table), f"'{upload.name}'")
        origin = Origin(file=upload.name, reading=upload.keywords)
        data = Data(upload.name, reading.table, reading.table, upload=upload, assumed=reading.assumed, came_from=origin)
        try:
            return data.with_steps(steps)
        except InputError:
            return replace(data, about="The earlier preparation steps do not fit this table, and were removed.")

    if space.reading is not None:
        space.reading[1].cancel(space.visitor)
    space.reading = upload, Job(f"Reading {upload.name}", task, space.visitor)


def _answer(upload: Upload, keyword: str, value: object) -> None:
    # Another sheet is another table, to which the earlier answers need not apply.
    with refusals():
        _start_reading(replace(upload, keywords=({} if keyword == "sheet" else upload.keywords) | {keyword: value}))


def _follow_reading() -> None:
    space = workspace()
    if space.reading is None:
        return
    upload, job = space.reading
    if job.cancelled_by(space.visitor):
        space.reading = None
    elif not soon_finished(job):
        progress(job)
    elif isinstance(question := job.future.exception(), Question):
        st.warning(literal(question.prompt))
        with st.container(horizontal=True):
            for label, value in question.choices.items():
                st.button(literal(label), on_click=_answer, args=(upload, question.keyword, value))
    elif (failure := failure_of(job)) is not None:
        st.error(literal(failure + (f" {space.data.name} is still loaded." if space.data else "")))
    elif isinstance(read := job.future.result(), saving.Saved):
        reopen(read, upload.name)
        st.switch_page("pages/effects.py")
    else:
        space.reading = None
        space.load(read)
        st.rerun()


def assumptions(data: Data) -> None:
    """What the reader decided, each with its alternatives."""
    upload = data.upload
    if upload is None or not data.assumed:
        return
    with st.expander(f"How the file was read ({len(data.assumed)})", expanded=True):
        for place, assumed in enumerate(data.assumed[:40]):
            left, right = st.columns([3, 1], vertical_alignment="center")
            with left:
                text(assumed.sentence)
            if assumed.keyword is not None and assumed.choices:
                now = next((k for k, value in enumerate(assumed.choices.values()) if value == assumed.value), None)
                key = f"assumed {data.source} {place}"
                right.selectbox(
                    "Change",
                    list(assumed.choices),
                    now,
                    key=key,
                    label_visibility="collapsed",
                    on_change=lambda a=assumed, k=key: _answer(upload, a.keyword, a.choices.get(st.session_state[k])),
                )
        if len(data.assumed) > 40:
            st.dataframe({"Also": [assumed.sentence for assumed in data.assumed[40:]]})


def open_and_run(data: Data, roles: Roles, method: Method, choices: dict[str, Any]) -> None:
    """Load data whose analysis is already known, fill in the Design page to match, and run it."""
    space = workspace()
    space.load(data)
    space.choices, space.reading = choices_for(roles) | _method_choices(data, method) | choices, None
    start_run(Request(data.key, roles, method))


def reopen(saved: saving.Saved, file_name: str) -> None:
    """Put the data, the forms and the result back as they were when saved."""
    space, fit, context, origin = workspace(), saved.fit, saved.context, saved.context.origin
    table, roles, choices = fit.study.table, fit.study.roles, dict(context.choices)
    raw, method = table if origin.raw is None else origin.raw, choices.pop(REQUESTED, fit.method)
    data = Data(
        origin.name or file_name, raw, table, origin.about, None, (), origin.steps, origin.rows_left, came_from=origin
    )
    space.stop()
    space.load(data)
    space.reading, space.request = None, Request(data.key, roles, method)
    space.choices = choices | _role_choices(table, roles) | _method_choices(data, method)
    space.choices |= {"better": BETTER[context.higher_is_better], "id": context.id_column}
    space.choices |= {"brief title": context.title, "brief notes": context.notes, "fix rho": fit.rho is not None}
    space.choices |= {} if fit.rho is None else {"rho": float(fit.rho)}
    space.choices.pop("shared subgroups", None)
    space.choices["names"] = dict(context.names)
    result = Result(space.request, data.name, fit.with_rho(None), context.higher_is_better, context.id_column)
    result.outcomes, result.stakes = context.outcomes, context.stakes
    space.show(replace(result, origin=data.origin, subgroups=context.subgroups))


def _role_choices(table: pd.DataFrame, roles: Roles) -> dict[str, Any]:
    choices, name = choices_for(roles) | {"exact": list(roles.exact)}, roles.treatment
    levels = categories(table[name])[1] if roles.treated or roles.control else []
    treated, control = (
        [level for level in levels if spelling(level) in map(spelling, arm)] for arm in (roles.treated, roles.control)
    )
    treated = treated or [level for level in levels if level not in control]
    control = control or [level for level in levels if level not in treated]
    arms = {"treated": next(iter(treated), None), "treated levels": treated, "control levels": control}
    return choices | {f"{key} {name}": value for key, value in arms.items()}


def _method_choices(data: Data, method: Method) -> dict[str, Any]:
    """The nearest that the form comes. A study saved from Python may hold more than it can show."""
    sets = list(dict.fromkeys(one.covariates or () for one in method.matching))[:4]
    names = row_names(data.table) if method.priors else {}
    choices = {
        "methods": list(dict.fromkeys(one.method for one in method.matching)),
        "sets": len(sets),
        "published": method.as_published,
        "adjustment": method.adjustment,
        "draws": method.draws,
        "seed": method.seed,
        "supported only": method.supported_only,
        "by balance": method.weigh_by_balance,
        f"priors {data.source}": {str(names[prior.unit]): prior for prior in method.priors},
    } | {f"set {number}": list(chosen) for number, chosen in enumerate(sets)}
    for one in reversed(method.matching):
        choices[f"weight {one.method}"] = max(float(one.prior), 0.01)
        choices |= _pool_choices(one) if one.method in WITH_POOL_SIZE else {}
        choices |= {"subclasses": min(one.subclass_range()[1], 200)} if one.method == "subclassification" else {}
    return choices


def _pool_choices(matching: Matching) -> dict[str, Any]:
    pool, caliper = matching.pool, matching.caliper and max(float(matching.caliper), 0.001)
    choices: dict[str, Any] = {"caliper": caliper, "distance weighted": matching.distance_weighted}
    if isinstance(pool, str):
        return choices | {"pool kind": POOLS[0], "pool percent": max(float(pool.strip(" %")), 0.1)}
    if not isinstance(pool, tuple):
        return choices | {"pool kind": POOLS[1], "pool count": int(pool)}
    counts = all(not isinstance(end, str) for end in pool)
    return choices | ({"pool kind": POOLS[2], "pool Fewest": pool[0], "pool Most": pool[1]} if counts else {})
