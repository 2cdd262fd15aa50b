"""What becomes of the visitor's analysis when data, a recipe or a saved study arrive."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache

from ice_core.analysis import Analysis, Source
from ice_core.base.errors import InputError, Question
from ice_core.base.wording import counted
from ice_core.carry_over import changes_the_estimate, lost
from ice_core.data.reading import Assumption, read_file
from ice_core.data.reading.records import Options
from ice_core.data.suspicions import suspicions
from ice_core.examples import EXAMPLES
from ice_core.result import Result
from ice_core.server.hosting import HOSTING
from ice_core.settings import Method
from pages.state.values import Dataset, Draft, KeptResult, Upload
from pages.state.workspace import Notice, WaitingRecipe, Workspace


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
        sheets = next((one.choices for one in afresh.assumed if one.keyword == "sheet"), {})
        if reading.sheet is not None and sheets and reading.sheet not in sheets:
            prompt = f"'{upload.name}' has no sheet '{reading.sheet}'. Which sheet holds the data?"
            raise Question(prompt, "sheet", sheets) from error
        note = Assumption(f"Your earlier answers on reading it were set aside: {error.plain}")
        return replace(afresh, assumed=(note, *afresh.assumed))
    source = Source(upload.name, file=upload.name, reading=reading)
    return Dataset(read.table, source, (upload.digest, reading), upload, read.assumed)


def take_dataset(space: Workspace, dataset: Dataset) -> bool:
    """Keep all that still applies, and list the rest. True if a recipe applied in full, and is ready to run."""
    if (waiting := space.recipe) is not None:
        draft = Draft.of(dataset, waiting.analysis)
        if not waiting.from_browser or _same_study(waiting.analysis, draft):
            return _take_recipe(space, waiting, draft)
    current = space.draft if space.draft is not None and space.draft.preset is None else None
    earlier = Analysis() if current is None else current.to_carry_over
    draft, own = Draft.of(dataset, earlier), space.earlier.get(dataset.sheet)
    same_sheet = current is not None and current.dataset.sheet == dataset.sheet
    # The latest work wins, unless it does not fit a table that had work of its own.
    if own is not None and not same_sheet and (lost(earlier, draft.analysis) or not earlier.names_a_column):
        earlier, draft, same_sheet = own, Draft.of(dataset, own), True
    if not earlier.names_a_column:
        space.load(draft if same_sheet else Draft.blank(dataset))
    elif same_sheet or _same_study(earlier, draft):
        said = f"The choices that you had made for {earlier.source.name} are kept{_summary(draft)}."
        space.notice = Notice(
            said, lost(earlier, draft.analysis), space.load(draft), ("Start afresh", Draft.blank(dataset))
        )
    else:
        blank = Draft.blank(dataset, earlier)
        said = f"This looks like another study than your work on {earlier.source.name}, so it starts afresh."
        instead = ("Keep what fits", draft) if draft.analysis.names_a_column else None
        space.notice = Notice(said, lost(earlier, blank.analysis), space.load(blank), instead)
    return False


def _take_recipe(space: Workspace, waiting: WaitingRecipe, draft: Draft) -> bool:
    wanted, used = waiting.analysis, draft.analysis.source.reading.given()
    unread = (
        [] if waiting.from_browser else [name for name in wanted.source.reading.given() if name not in (*used, "sheet")]
    )
    gone = [f"your answer on the file's {name.replace('_', ' ')}" for name in unread] + lost(wanted, draft.analysis)
    said = "Your work is restored" if waiting.from_browser else "The recipe is applied"
    space.recipe, space.notice = None, Notice(f"{said}, on {draft.name}.", gone, space.load(draft))
    return not unread and not changes_the_estimate(wanted, draft.analysis) and _is_ready(draft)


def _same_study(earlier: Analysis, draft: Draft) -> bool:
    """Two studies often share a column such as age, but seldom a treatment or an outcome."""
    if (earlier.roles.treatment, earlier.roles.outcome) == (None, None):
        return draft.analysis.names_a_column and (
            draft.name == earlier.source.name or not lost(earlier, draft.analysis)
        )
    return (draft.analysis.roles.treatment, draft.analysis.roles.outcome) != (None, None)


def _summary(draft: Draft) -> str:
    """Of what was kept, the parts that the Design page does not show at a glance."""
    analysis, rows = draft.analysis, f"{len(draft.table):,} of {len(draft.dataset.raw):,} rows left"
    kept = {
        f"{counted(len(analysis.steps), 'preparation step')} ({rows})": analysis.steps,
        "your matching and sampler settings": analysis.method != Method(),
        "the brief's title and notes": analysis.question.title or analysis.question.notes,
    }
    return f", with {named}" if (named := "; ".join(what for what, there in kept.items() if there)) else ""


def _is_ready(draft: Draft) -> bool:
    """Other data may raise suspicions that the recipe never had to answer."""
    roles = draft.analysis.roles
    return None not in (roles.treatment, roles.outcome) and not suspicions(draft.table, roles, draft.analysis.confirmed)


def recipe_fits(space: Workspace, dataset: Dataset) -> bool:
    """Whether the waiting recipe is plainly meant for these data, which the visitor did not upload for it."""
    if (waiting := space.recipe) is None:
        return False
    if waiting.from_browser and waiting.analysis.source.name != dataset.source.name:
        return False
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
