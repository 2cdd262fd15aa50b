"""Navigation."""

import streamlit as st
from starlette.middleware import Middleware
from streamlit.navigation.page import StreamlitPage

from ice_core.server.access import AccessMiddleware
from pages.state.visitors import read_only
from pages.views import shell

PAGES = ("Data", "Design", "Effects", "Subgroups", "Checks", "SUTVA", "Targeting", "Share")


def main() -> None:
    st.set_page_config(page_title="ICE Explorer", layout="wide", initial_sidebar_state=220)
    hidden = shell.EDITING if read_only() else ()  # Still there, since other pages link to them.

    def page(title: str) -> StreamlitPage:
        path = f"pages/{title.lower().replace(' ', '_')}.py"
        return st.Page(path, title=title, visibility="hidden" if title in hidden else "visible")

    shell.show(st.navigation([page(title) for title in PAGES + shell.TEACHING], expanded=True))


app = st.App(main, lifespan=shell.lifespan, middleware=[Middleware(AccessMiddleware)])
