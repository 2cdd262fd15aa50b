"""What surrounds every page."""

import asyncio
import gc
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from ice_core.base.wording import counted
from ice_core.server.hosting import HOSTING
from ice_core.server.jobs import warm_up
from ice_core.teaching import LESSONS
from pages.state.loading import take_study
from pages.state.visitors import STORE, read_only, shown_study, workspace
from pages.views import learn, notices
from pages.views.data import example_cards
from pages.widgets import browser
from pages.widgets.display import aside, refusals
from pages.widgets.downloads import drop_wanted
from pages.widgets.runs import follow_run
from pages.widgets.waiting import UNEXPECTED, start_clock

EDITING, TEACHING = ("Data", "Design"), ("Learn", "Simulation lab")
READ_ONLY = "This study is open read-only. To change it, start ice-explorer and upload the file on the Data page."
STYLE = """<style>
[data-testid="stMainBlockContainer"] { max-width: 76rem; padding: 2.5rem 2.5rem 4rem; }
h3 { font-weight: 500 !important; line-height: 1.4 !important; }
[data-testid="stCaptionContainer"] { opacity: 0.85; }
[data-testid="stLayoutWrapper"]:has(> [class*="st-key-unseen"]) { display: none; }
</style>"""


def _prepare_for_class() -> None:
    warm_up().join()
    for lesson in LESSONS.values():
        learn.prepare(lesson).future.result()
    example_cards.prepare()
    print("Ready: the lessons and examples are prepared.", flush=True)


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    async def forget_old_work() -> None:
        while True:
            await asyncio.sleep(10)
            await asyncio.to_thread(STORE.tidy)
            gc.collect()

    gc.freeze()  # The libraries stay for good, so collections need not walk through them.
    warm_up()
    if HOSTING.shared:
        threading.Thread(target=_prepare_for_class, daemon=True).start()
    tidying = asyncio.create_task(forget_old_work())
    yield
    tidying.cancel()


def _open_saved_study() -> None:
    if workspace().result is None:
        result, name = shown_study()
        take_study(workspace(), result, name, name)


def _forget_work() -> None:
    space = workspace()
    space.forget()
    space.browser_heard = space.browser_forgets = True
    st.session_state.clear()
    st.session_state["workspace"] = space
    st.switch_page("pages/data.py")


def _sidebar() -> None:
    space = workspace()
    st.markdown("**ICE Explorer**")
    if space.draft is not None:
        aside(f"{space.draft.name}: {len(space.draft.table):,} rows")
    if read_only():
        aside("A saved study, read-only. Nothing that you do here changes the file.")
    aside(_what_is_kept())
    hint = "The data and results on the server, and the recipe in this browser."
    if not read_only() and (space.draft or space.recipe) and st.button("Forget my work", help=hint):
        _forget_work()


def _what_is_kept() -> str:
    hours, minutes = divmod(HOSTING.keep_minutes, 60)
    idle = counted(HOSTING.keep_minutes, "idle minute") if minutes else counted(hours, "idle hour")
    if not HOSTING.uploads:
        return f"A demonstration, with uploads off. This browser's work is kept for {idle}."
    if HOSTING.shared:
        return f"Uploads go to this shared server's memory, where no other visitor sees them, and stay for {idle}."
    return f"Your data stay on this machine, in memory. This browser's work is kept for {idle}."


def show(page: StreamlitPage) -> None:
    start_clock()
    st.html(STYLE)
    if st.session_state.get("page") != page.title:
        st.session_state["page"] = page.title
        drop_wanted()
    try:
        with refusals():
            _surround(page)
    except Exception:
        logging.getLogger(__name__).exception("The %s page failed", page.title)
        st.error(UNEXPECTED)


def _surround(page: StreamlitPage) -> None:
    if read_only():
        _open_saved_study()
    else:
        browser.keep_recipe()
    with st.sidebar:
        _sidebar()
    with st.container(), refusals():  # Always there, so that the page does not shift in Streamlit's tree.
        follow_run()
        if page.title not in TEACHING:
            notices.last_change()
            notices.waiting_recipe(on_data_page=page.title == EDITING[0])
    if not read_only() or page.title not in EDITING:
        page.run()
    elif page.title == EDITING[0]:  # Where every visit begins.
        st.switch_page("pages/effects.py")
    else:
        st.info(READ_ONLY)
