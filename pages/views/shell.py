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
from pages.state.visitors import STORE, read_only, shown_study, workspace
from pages.views import learn
from pages.views.data import example_cards
from pages.views.data.loading import reopen
from pages.widgets.display import aside, refusals
from pages.widgets.waiting import UNEXPECTED, follow_run, start_clock

EDITING = ("Data", "Design")
READ_ONLY = "This study is open read-only. To change it, start ice-explorer and upload the file on the Data page."
STYLE = """<style>
[data-testid="stMainBlockContainer"] { max-width: 76rem; padding: 2.5rem 2.5rem 4rem; }
h3 { font-weight: 500 !important; line-height: 1.4 !important; }
[data-testid="stCaptionContainer"] { opacity: 0.85; }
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


def _hold_to_saved_study() -> None:
    space = workspace()
    if space.result is None:
        reopen(*shown_study())
    elif space.running is not None:
        space.stop()
        space.request = space.result.request
        st.toast(READ_ONLY)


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
    if read_only():
        with refusals():
            _hold_to_saved_study()
    with st.sidebar:
        st.markdown("**ICE Explorer**")
        if (data := workspace().data) is not None:
            aside(f"{data.name}: {len(data.table):,} rows")
        if read_only():
            aside("A saved study, read-only. Nothing that you do here changes the file.")
        aside(_what_is_kept())
        if HOSTING.shared and data is not None and st.button("Forget my work", help="Data, choices and results."):
            workspace().forget()
            st.session_state.clear()
            st.switch_page("pages/data.py")
    with st.container():  # Always there, so that the page does not shift in Streamlit's tree when a run starts.
        follow_run()
    if read_only() and page.title in EDITING:
        if page.title == EDITING[0]:  # Where every visit begins.
            st.switch_page("pages/effects.py")
        st.info(READ_ONLY)
        return
    try:
        with refusals():
            page.run()
    except Exception:
        logging.getLogger(__name__).exception("The %s page failed", page.title)
        st.error(UNEXPECTED)
