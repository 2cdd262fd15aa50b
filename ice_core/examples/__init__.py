"""Studies that ship with the product, each with ready analyses. SOURCES.md credits their authors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from ice_core.analysis import Analysis, ResearchQuestion, Source
from ice_core.settings import Roles
from ice_core.simulation import village


@dataclass(frozen=True)
class Preset:
    question: str
    roles: Roles
    higher_is_better: bool | None


@dataclass(frozen=True)
class Example:
    key: str
    title: str
    about: str
    presets: tuple[Preset, ...]
    labels: Mapping[str, str] = field(default_factory=dict)
    id_column: str | None = None

    @property
    def source(self) -> Source:
        return Source(self.title, self.about, example=self.key)

    def analysis(self, preset: Preset) -> Analysis:
        question = ResearchQuestion(preset.higher_is_better, self.id_column)
        return Analysis(self.source, roles=preset.roles, question=question)

    def table(self) -> pd.DataFrame:
        simulated = self.key == "villages"
        table = village.village_study() if simulated else pd.read_csv(Path(__file__).with_name(f"{self.key}.csv.gz"))
        table.attrs = {"labels": dict(self.labels), "simulated": simulated}
        return table


_LALONDE = ("age", "years_of_school", "black", "hispanic", "married", "no_degree", "earnings_1974", "earnings_1975")
_NHEFS = ("sex", "race", "age", "education", "cigarettes_a_day", "years_smoking", "exercise", "daily_activity")
_QUITTING = Roles("quit_smoking", "weight_change", (*_NHEFS, "weight_1971"))
_AUDITS = Roles("audit", "missing_funds", village.COVARIATES, cluster="subdistrict")
_OFFER = Roles("any_incentive", "got_result", ("distance_km", "age"), cluster="village")
_SAVING = Roles(
    "participates", "net_assets", ("income", "age", "married", "male", "family_size"), instrument="eligible"
)

EXAMPLES = (
    Example(
        "lalonde",
        "Job training",
        "A randomised trial of 445 men in the United States. LaLonde (1986); Dehejia and Wahba (1999).",
        (Preset("Did training raise earnings?", Roles("training", "earnings_1978", _LALONDE, randomised=True), True),),
        {"training": "job training", "earnings_1978": "1978 earnings ($)"},
    ),
    Example(
        "nhefs",
        "Quitting smoking",
        "1,566 smokers followed from 1971 in NHEFS, as prepared by Hernán and Robins (2020). Not randomised.",
        (Preset("Does quitting change weight?", _QUITTING, None),),
        {
            "quit_smoking": "quitting smoking",
            "weight_change": "weight gain (kg)",
            "died_by_1992": "death by 1992",
        },
        "person_id",
    ),
    Example(
        "villages",
        "Village monitoring (simulated)",
        "600 simulated villages, with audits by subdistrict and two versions of an invitation to meetings.",
        (
            Preset(
                "Do invitations fill meetings?",
                Roles("invited", "attendance", village.COVARIATES, randomised=True),
                True,
            ),
            Preset("Do audits cut missing funds?", replace(_AUDITS, randomised=True), False),
            Preset("Attendance as a dose", replace(_AUDITS, treatment="attendance", dose=True), False),
            Preset(
                "Invitations as an instrument",
                replace(_AUDITS, treatment="attendance", dose=True, instrument="invited", randomised=True),
                False,
            ),
        ),
        {
            "audit": "an audit",
            "invited": "being invited",
            "attendance": "attendance (people)",
            "missing_funds": "missing funds (% of budget)",
        },
        "village",
    ),
    Example(
        "thornton",
        "Paying people to learn HIV results",
        "Cash vouchers offered at random in villages of Malawi. Thornton (2008).",
        (
            Preset("Did any voucher help?", _OFFER, True),
            Preset("The voucher's size as a dose", replace(_OFFER, treatment="incentive", dose=True), True),
        ),
        {"any_incentive": "a voucher", "incentive": "the voucher ($)", "got_result": "collecting the result"},
    ),
    Example(
        "k401",
        "401(k) saving plans",
        "9,275 US households in 1991, with eligibility as an instrument for taking part. Abadie (2003).",
        (Preset("Does taking part raise assets?", _SAVING, True),),
        {"participates": "taking part", "eligible": "eligibility", "net_assets": "net financial assets ($1,000s)"},
    ),
    Example(
        "castle",
        "Castle-doctrine laws",
        "50 US states from 2000 to 2010, adopting in different years. Cheng and Hoekstra (2013).",
        (
            Preset(
                "Did the laws change homicide?",
                Roles("castle_law", "log_homicide_rate", unit="state", time="year"),
                False,
            ),
        ),
        {"castle_law": "a castle-doctrine law", "log_homicide_rate": "the log homicide rate"},
    ),
)


def example_for(source: Source) -> Example | None:
    return next((example for example in EXAMPLES if example.key == source.example), None)
