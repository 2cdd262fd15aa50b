"""Navigation."""

import streamlit as st
from starlette.middleware import Middleware

from pages.common import shell
from pages.common.visitors import VisitorCookie

PAGES = {"data": "Data", "design": "Design", "effects": "Effects", "subgroups": "Subgroups", "sutva": "SUTVA"}


def main() -> None:
    st.set_page_config(page_title="ICE Explorer", layout="wide", initial_sidebar_state=220)
    shell.show(st.navigation([st.Page(f"pages/{name}.py", title=title) for name, title in PAGES.items()]))


app = st.App(main, lifespan=shell.lifespan, middleware=[Middleware(VisitorCookie)])
