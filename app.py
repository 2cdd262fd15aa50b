"""Navigation."""

import streamlit as st
from starlette.middleware import Middleware

from pages.common import shell
from pages.common.visitors import SameOrigin, VisitorCookie, read_only

PAGES = ("Data", "Design", "Effects", "Subgroups", "Checks", "SUTVA", "Targeting", "Share")


def main() -> None:
    st.set_page_config(page_title="ICE Explorer", layout="wide", initial_sidebar_state=220)
    hidden = shell.EDITING if read_only() else ()  # Still there, since other pages link to them.
    pages = [
        st.Page(f"pages/{title.lower()}.py", title=title, visibility="hidden" if title in hidden else "visible")
        for title in PAGES
    ]
    shell.show(st.navigation(pages))


app = st.App(main, lifespan=shell.lifespan, middleware=[Middleware(SameOrigin), Middleware(VisitorCookie)])
