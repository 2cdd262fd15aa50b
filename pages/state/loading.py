"""What becomes of the visitor's analysis when data, a recipe or a saved study arrive."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache

from ice_core.analysis import Analysis, Source
from ice_core.base.errors import InputError, Question
from ice_core.carry_over import changes_the_estimate, lost
from ice_core.data.reading import Assumption, read_file
from ice_core.data.reading.records import Options
from ice_core.data.suspicions import warnings_for
from ice_core.examples import EXAMPLES
from ice_core.result import Result
from ice_core.server.hosting import HOSTING
from ice_core.settings import Roles
from pages.state.values import Dataset, Draft, KeptResult, Upload
from pages.state.workspace import Notice, Workspace


@cache
def example_dataset(key: str) -> Dataset:
    example = next(example for example in EXAMPLES if example.key == key)
    return Dataset(example.table(), example.source, key, public=True)


def earlier_reading(space: Workspace, name: str) -> Options:
    """The answers that the reader got for a file of this name, or those of a recipe that was uploaded for it."""
    if space.recipe is not None and not space.recipe.from_browser:
        return space.recipe.analysis.source.reading
    known = [space.recipe and space.recipe.analysis, space.draft and space.draft.analysis, *space.earlier.values()]
    return next((one.source.reading for one in known if one and one.source.file == name), Options())


def read_dataset(upload: Upload, reading: Options, *, inherited: bool) -> Dataset:
    """Answers that were `inherited` from another file give way, with a note, if this one cannot be read by them."""
    try:
        read = read_file(upload.content, upload.name, most_bytes=HOSTING.upload_bytes, **reading.given())
    except InputError as error:
        if not (inherited and reading.given()) or isinstance(error, Question):
            raise
        afresh = read_dataset(upload, Options(), inherited=False)
        note = Assumption(f"Your earlier answers on reading it were set aside: {error.plain}")
        return replace(afresh, assumed=(note, *afresh.assumed))
    source = Source(upload.name, file=upload.name, reading=reading)
    return Dataset(read.table, source, (upload.digest, reading), upload, read.assumed)


def take_dataset(space: Workspace, dataset: Dataset) -> bool:
    """Keep all that still applies, and list the rest. True if a recipe applied in full, and is ready to run."""
    if (waiting := space.recipe) is not None:
        draft = Draft.of(dataset, waiting.analysis)
        if not waiting.from_browser or _names_a_column(draft.analysis) or not _names_a_column(waiting.analysis):
            space.recipe, gone = None, lost(waiting.analysis, draft.analysis)
            said = "Your work is restored" if waiting.from_browser else "The recipe is applied"
            space.notice = Notice(f"{said}, on {draft.name}.", gone, space.load(draft))
            return not changes_the_estimate(waiting.analysis, draft.analysis) and _is_ready(draft)
    current = space.draft if space.draft is not None and space.draft.preset is None else None
    same_sheet = current is not None and current.dataset.sheet == dataset.sheet
    own = None if same_sheet else space.earlier.get(dataset.sheet)
    earlier = own or (current and current.to_carry_over) or Analysis()
    draft = Draft.of(dataset, earlier)
    kept = own is not None or same_sheet or _names_a_column(draft.analysis)
    draft = draft if kept else Draft.blank(dataset, earlier if _names_a_column(earlier) else None)
    gone, undo = lost(earlier, draft.analysis), space.load(draft)
    if kept and _names_a_column(earlier):
        whose = (
            "that you had made for this table" if own or same_sheet else f"that you had made for {earlier.source.name}"
        )
        space.notice = Notice(f"The choices {whose} are kept.", gone, undo, offers_fresh_start=True)
    elif _names_a_column(earlier):
        space.notice = Notice(f"This table starts afresh. Your work on {earlier.source.name} is set aside.", gone, undo)
    return False


def _names_a_column(analysis: Analysis) -> bool:
    return analysis.roles != Roles() or bool(analysis.steps)


def _is_ready(draft: Draft) -> bool:
    """Other data may raise suspicions that the recipe never had to answer."""
    roles = draft.analysis.roles
    return None not in (roles.treatment, roles.outcome) and not warnings_for(
        draft.table, roles, draft.analysis.confirmed
    )


def recipe_fits(space: Workspace, dataset: Dataset) -> bool:
    """Whether the waiting recipe is plainly meant for these data, which the visitor did not upload for it."""
    if (waiting := space.recipe) is None:
        return False
    if waiting.from_browser:
        return (rows := waiting.analysis.source.fingerprint) is not None and rows.matches(dataset.raw)
    return not changes_the_estimate(waiting.analysis, Draft.of(dataset, waiting.analysis).analysis)


def take_preset(space: Workspace, dataset: Dataset, analysis: Analysis) -> None:
    _replace_work(space, Draft.from_preset(dataset, analysis))


def take_study(space: Workspace, result: Result, file_name: str, identity: Hashable) -> None:
    source, table = result.analysis.source, result.fit.study.table
    analysis = replace(result.analysis, source=replace(source, name=source.name or file_name))
    dataset = Dataset(table if result.raw is None else result.raw, analysis.source, identity)
    space.stop()
    _replace_work(space, Draft(dataset, analysis, table, result.rows_left))
    space.show(KeptResult(analysis, result.fit, result.raw, result.rows_left, identity))


def _replace_work(space: Workspace, draft: Draft) -> None:
    if (undo := space.load(draft)) is not None:
        space.notice = Notice(f"{draft.name} has taken the place of your work on {undo.draft.name}.", undo=undo)
