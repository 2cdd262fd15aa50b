"""One visitor's draft and results. Nothing here is replaced until its replacement is known to be sound."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import LRUCache

from ice_core.analysis import Analysis
from ice_core.carry_over import after_change, lost, on_table, parts
from ice_core.data.preparation import Step, prepare
from ice_core.data.reading.records import Options
from ice_core.fit import Fit
from ice_core.server.jobs import Job
from ice_core.server.memo import Memo
from ice_core.server.memory import size_of
from pages.state.values import Draft, KeptResult, Upload

MOST_RESULTS, MOST_EARLIER_ANALYSES = 6, 50
MOST_RESULT_ROWS = 2_000_000  # Over all kept results but the latest.
Change = Callable[[Analysis], Analysis]
_serial = itertools.count()


@dataclass(frozen=True)
class Snapshot:
    """Work that can be gone back to."""

    draft: Draft
    result: KeptResult | None


@dataclass(frozen=True)
class Notice:
    """What a change did beyond what was asked."""

    text: str
    lost: Sequence[str] = ()
    undo: Snapshot | None = None
    instead: tuple[str, Draft] | None = None  # The other thing that the visitor may have meant.


@dataclass(frozen=True)
class Running:
    job: Job[tuple[Fit, Memo]]
    draft: Draft
    needs: int  # Bytes.


@dataclass(frozen=True)
class Opening:
    """An upload that is being read."""

    upload: Upload
    job: Job[Any]
    reading: Options = field(default_factory=Options)  # The answers to the reader's questions so far.


@dataclass(frozen=True)
class WaitingRecipe:
    """An analysis that is waiting for its data."""

    analysis: Analysis
    from_browser: bool = False


@dataclass(eq=False)
class Workspace:
    draft: Draft | None = None
    results: list[KeptResult] = field(default_factory=list)  # The last is the one shown.
    running: Running | None = None
    opening: Opening | None = None
    failure: str | None = None
    notice: Notice | None = None
    replaced: Snapshot | None = None  # The visitor's own work that other data last took the place of.
    earlier: LRUCache[Hashable, Analysis] = field(default_factory=lambda: LRUCache(MOST_EARLIER_ANALYSES))  # By sheet.
    recipe: WaitingRecipe | None = None
    browser_heard: bool = False  # Whether the recipe that the browser keeps has been taken up or replaced.
    browser_forgets: bool = False  # Whether the visitor has asked for that recipe to go.
    looks: dict[str, Any] = field(default_factory=dict)  # Controls that only choose what is shown. Never saved.
    uploads: dict[str, tuple[Hashable, Upload]] = field(default_factory=dict)  # Beside the study: for whose data.
    memo: Memo = field(default_factory=Memo)  # Work that belongs to no table or result.
    file: Memo = field(default_factory=Memo)  # Downloads that were asked for.
    visitor: int = field(default_factory=_serial.__next__)

    @property
    def result(self) -> KeptResult | None:
        return self.results[-1] if self.results else None

    def snapshot(self) -> Snapshot | None:
        return None if self.draft is None else Snapshot(self.draft, self.result)

    def load(self, draft: Draft) -> Snapshot | None:
        """Returns the visitor's own work that this replaces, if any."""
        own = self.snapshot() if self.draft is not None and self.draft.is_own_work else None
        if own is not None:
            self.replaced = own
        if own is not None and own.draft.to_carry_over is own.draft.analysis:
            self.earlier[own.draft.dataset.sheet] = own.draft.analysis
        self.draft, self.failure, self.notice, self.opening = draft, None, None, None
        return own

    def go_back(self, to: Snapshot) -> None:
        self.stop()
        other, left = self.replaced, self.load(to.draft)
        if left is None or left.draft.dataset is to.draft.dataset:
            self.replaced = None if other is to else other
        if to.result is not None:
            self.show(to.result)
        else:
            self.results = [one for one in self.results if one.data == to.draft.dataset.identity]

    def edit(self, change: Change) -> None:
        """Change the draft's roles or method. What that leaves without a meaning goes, and is listed."""
        assert self.draft is not None
        before = self.draft.analysis
        wanted = change(before)
        self._revise(self.draft, wanted, after_change(wanted, on_table(after_change(before, wanted), self.draft.table)))
        shown, changed = self.result, before.roles.outcome != self.draft.analysis.roles.outcome
        if shown is not None and changed and self._shares(shown, about_outcome=True):
            # Back at the result's own outcome, whose direction and value are known.
            asked = shown.question
            known = self.draft.analysis.with_question(higher_is_better=asked.higher_is_better, target=asked.target)
            self.draft = replace(self.draft, analysis=known.with_stakes(value=asked.stakes.value))
            if self.notice is not None and self.notice.lost:
                gone = [part for part in self.notice.lost if part not in set(parts(self.draft.analysis))]
                self.notice = replace(self.notice, lost=gone) if gone else None

    def set_steps(self, steps: tuple[Step, ...]) -> None:
        assert self.draft is not None
        table, rows_left = prepare(self.draft.dataset.raw, steps)
        wanted = replace(self.draft.analysis, steps=steps)
        prepared = replace(self.draft, table=table, rows_left=rows_left, memo=Memo())
        self._revise(prepared, wanted, after_change(wanted, on_table(wanted, table)))

    def _revise(self, draft: Draft, wanted: Analysis, kept: Analysis) -> None:
        if gone := lost(wanted, kept):
            self.notice = Notice("After this change, some choices no longer apply.", gone, self.snapshot())
        elif self.notice is not None and self.notice.undo and self.notice.undo.draft.dataset is draft.dataset:
            self.notice = replace(self.notice, undo=None)  # It would now undo this change too.
        self.draft, self.failure = replace(draft, analysis=kept.on_rows_of(draft.dataset.raw)), None

    def ask(self, change: Change, *, of_result: bool, about_outcome: bool = False) -> None:
        """Change the question of the result shown, or of the draft. The other follows if it is about the same."""
        shown = self.result
        both = shown is not None and self._shares(shown, about_outcome=about_outcome)
        if self.draft is not None and (both or not of_result or self._follows(shown)):
            wanted = change(self.draft.analysis)
            self._revise(self.draft, wanted, on_table(wanted, self.draft.table))
        if shown is not None and (both or of_result):
            self.results[-1] = shown.asking(on_table(change(shown.analysis), shown.fit.study.table).question)

    def _follows(self, result: KeptResult | None) -> bool:
        """Whether the draft took over this result's question for later data, and has not changed it since."""
        draft = self.draft
        if result is None or draft is None or draft.inherited is None:
            return False
        taken_over = on_table(replace(draft.analysis, question=result.question), draft.table).question
        return (
            draft.inherited[0].source.name == result.analysis.source.name
            and draft.analysis.roles.outcome == result.analysis.roles.outcome
            and draft.analysis.question == taken_over
        )

    def _shares(self, result: KeptResult, *, about_outcome: bool) -> bool:
        if self.draft is None or result.data != self.draft.dataset.identity:
            return False
        return not about_outcome or result.analysis.roles.outcome == self.draft.analysis.roles.outcome

    def show(self, result: KeptResult) -> None:
        kept = [one for one in self.results if one.fit.averages is not result.fit.averages][1 - MOST_RESULTS :]
        while sum(len(one.fit.study.table) for one in kept) > MOST_RESULT_ROWS:
            kept.pop(0)
        self.results = [*kept, result]

    def finish(self, running: Running, fit: Fit, memo: Memo) -> None:
        """Show a finished run, under the question as it stands now."""
        ran, raw = running.draft, running.draft.dataset.raw if running.draft.analysis.steps else None
        result = KeptResult(ran.analysis, fit, raw, ran.rows_left, ran.dataset.identity, ran.public, memo)
        if self.draft is not None and self._shares(result, about_outcome=True):
            result = result.asking(
                on_table(replace(ran.analysis, question=self.draft.analysis.question), ran.table).question
            )
        self.show(result)

    def stop(self) -> None:
        if self.running is not None:
            self.running.job.cancel(self.visitor)
        self.running = None

    def forget(self) -> None:
        """Let go of everything, also where an open page still holds this workspace."""
        self.stop()
        for memo in (self.memo, self.file, *(memo for result in self.results for memo in (result.memo, result.own))):
            memo.cancel(self.visitor)
        if self.opening is not None:
            self.opening.job.cancel(self.visitor)
        vars(self).update(vars(Workspace()))

    def size(self) -> int:
        """Roughly, in bytes. What all visitors share is not counted."""
        snapshots = [one for one in (self.snapshot(), self.replaced) if one is not None]
        results = {one.fit.averages: one for one in (*self.results, *(one.result for one in snapshots)) if one}
        own = [result for result in results.values() if not result.public]
        held: list[object] = [part for one in own for part in (one.fit, one.fit.study.table, one.raw)]
        for draft in (one.draft for one in snapshots if not one.draft.public):
            held += [draft.dataset.raw, draft.table, draft.dataset.upload]
        held += [self.opening and self.opening.upload, *(upload for _, upload in list(self.uploads.values()))]
        memos = [self.memo, self.file, *(one.memo for one in own), *(one.own for one in results.values())]
        once = {id(one): one for one in held}
        return size_of(once) + sum(memo.size() for memo in memos) + (self.running.needs if self.running else 0)
