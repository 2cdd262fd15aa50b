"""What surrounds every page."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from ice_core.jobs import warm_up
from pages.common.background import UNEXPECTED, follow_run
from pages.common.display import aside, refusals
from pages.common.loading import reopen
from pages.common.visitors import KEEP_HOURS, STORE, read_only, shown_study, workspace

EDITING = ("Data", "Design")
READ_ONLY = "This study is open read-only. To change it, start ice-explorer and upload the file on the Data page."
STYLE = """<style>
[data-testid="stMainBlockContainer"] { max-width: 76rem; padding: 2.5rem 2.5rem 4rem; }
h3 { font-weight: 500 !important; line-height: 1.4 !important; }
[data-testid="stCaptionContainer"] { opacity: 0.85; }
</style>"""


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    async def forget_old_work() -> None:
        while True:
            await asyncio.sleep(10)
            STORE.tidy()

    warm_up()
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


def show(page: StreamlitPage) -> None:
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
        aside(f"Your data stay on this machine, in memory. This browser's work is kept for {KEEP_HOURS} idle hours.")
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
