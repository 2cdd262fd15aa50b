"""The two things that only the browser can do: keep a recipe past the server's life, and save a file.

The shell's style hides containers whose key starts with "unseen".
"""

import base64
import secrets
from contextlib import suppress

import streamlit as st

from ice_core.analysis import Analysis
from ice_core.base.errors import InputError
from ice_core.examples import example_for
from ice_core.storage.recipe import as_recipe, read_recipe
from pages.state.values import Draft
from pages.state.visitors import workspace
from pages.state.workspace import WaitingRecipe

_KEEP = """export default function ({ data, setTriggerValue }) {
    const key = "ice-explorer recipe";
    if (data.recipe) localStorage.setItem(key, data.recipe);
    else if (data.forget) localStorage.removeItem(key);
    else if (data.ask && localStorage.getItem(key)) setTriggerValue("kept", localStorage.getItem(key));
}"""
_SAVE = """export default function ({ data }) {
    if ((window.iceSaved ??= new Set()).has(data.token)) return;
    window.iceSaved.add(data.token);
    const text = atob(data.content), bytes = new Uint8Array(text.length), link = document.createElement("a");
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    link.download = data.name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}"""


def _worth_keeping(draft: Draft) -> Analysis | None:
    """Not an example as it ships, a table with no choices yet, or the lab's data, which no upload brings back."""
    if draft.preset is not None:
        return draft.analysis if draft.dataset.public and draft.is_own_work else None
    return analysis if (analysis := draft.to_keep).names_a_column else None


def keep_recipe() -> None:
    """Hand the browser the visitor's own analysis or, where the server has none, ask what it kept."""
    space, recipe = workspace(), None
    if (draft := space.draft) is not None and (analysis := _worth_keeping(draft)) is not None:
        space.browser_heard, space.browser_forgets = True, False
        with suppress(InputError):  # The recipe's own download says why it cannot be written.
            recipe = as_recipe(analysis)
    data = {"recipe": recipe, "ask": not space.browser_heard, "forget": space.browser_forgets}
    with st.container(key="unseen recipe"):
        keeper = st.components.v2.component("recipe_keeper", js=_KEEP)
        kept = keeper(data=data, key="recipe keeper", on_kept_change=lambda: None).get("kept")
    if isinstance(kept, str) and not space.browser_heard:
        space.browser_heard = True
        with suppress(InputError):  # Another release's, which this one cannot use.
            analysis = read_recipe(kept)
            if analysis.source.example is None or example_for(analysis.source) is not None:
                space.recipe = space.recipe or WaitingRecipe(analysis, from_browser=True)


def save(name: str, content: bytes) -> None:
    data = {"name": name, "content": base64.b64encode(content).decode(), "token": secrets.token_hex(8)}
    with st.container(key=f"unseen {name}"):
        st.components.v2.component("file_saver", js=_SAVE)(data=data)
