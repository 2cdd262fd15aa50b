"""How often each check says "look closer" on sound and on flawed studies, and how long the list of verdicts takes."""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import ice_core as ice
from benchmarks.page import options, publish
from ice_core import refits
from ice_core.report.text.assessments import assess
from ice_core.report.text.voice import Voice
from ice_core.simulation import flaws
from ice_core.simulation.designs import cluster_trial, no_effect
from ice_core.simulation.shapes import mixed

ROWS = 600
LINEAR = {"adjustment": "linear"}


def listed(fit):
    return {one.title: one.finding == "look closer" for one in assess(fit, Voice.of(fit))}


def spillover(**way):
    return lambda fit: fit.spillover(**way).p_violated > 0.9


def shuffled(fit):
    return refits.shuffled_treatment(fit).finding == "look closer"


def disagree(fit):
    return refits.robustness(fit).finding == "look closer"


def placebo(fit):
    return bool(refits.placebo_outcome(fit, "before").average().sign)


def with_before(rng, rows):
    study = mixed(rng, rows)
    return study.with_columns(before=study.table.x1 + rng.normal(size=rows))


def log_normal(rng, rows):
    study = no_effect(rng, rows)
    return study.with_columns(y=np.exp(1.5 * study.table.y))


SOUND = {"trial": no_effect, "confounded": mixed, "clusters": partial(cluster_trial, clusters=40)}
SPILLING = partial(flaws.neighbourhoods, spillover=1.8)
# check -> (the flaw in words, its study, further keywords)
FLAWED = {
    "Overlap": ("Log odds with an SD of 3.5", flaws.poor_overlap, {}),
    "Balance": ("Log odds with an SD of 3.5", flaws.poor_overlap, {}),
    "Donor reuse": ("Four outcomes off by 100", flaws.wild_rows, {}),
    "Calibration": (
        "Log-normal outcome, as published, pools of 5",
        log_normal,
        {"as_published": True, "matching": ice.Matching(pool=5)},
    ),
    "Attrition": ("The lowest tenth of controls lost", flaws.uneven_attrition, {}),
    "Hidden confounding": ("A hidden confounder and no effect", flaws.hidden_confounder, {}),
    "Simulation error": ("100 draws", no_effect, {"draws": 100}),
}
# check -> (its test, a sound study, the flaw in words, its study, keywords for the sound and the flawed)
ON_REQUEST = {
    "Shuffled treatment": (shuffled, no_effect, "The sampler as published", no_effect, LINEAR, {"as_published": True}),
    "Placebo outcome": (placebo, with_before, "A hidden confounder", flaws.hidden_confounder, LINEAR, LINEAR),
    "Other methods": (disagree, mixed, "Log odds with an SD of 3.5", flaws.poor_overlap, {}, {}),
    "Spillover, by group": (
        spillover(group="village"),
        flaws.neighbourhoods,
        "1.8 noise SDs",
        SPILLING,
        LINEAR,
        LINEAR,
    ),
    "Spillover, by distance": (
        spillover(coordinates=["east", "north"], radius=2),
        flaws.neighbourhoods,
        "1.8 noise SDs",
        SPILLING,
        LINEAR,
        LINEAR,
    ),
}


def fitted(generator, seed, keywords):
    study = generator(np.random.default_rng(seed), ROWS)
    return ice.estimate(study.table, **study.keywords | keywords, threads=1)


def one_run(seed):
    warnings.simplefilter("ignore", ice.StudyWarning)
    sound = [listed(fitted(generator, 3 * seed + k, {})) for k, generator in enumerate(SOUND.values())]
    found = {
        check: (np.mean([one[check] for one in sound]), listed(fitted(generator, seed, keywords))[check])
        for check, (_, generator, keywords) in FLAWED.items()
    }
    for check, (test, fine, _, flawed, plain, keywords) in ON_REQUEST.items():
        found[check] = test(fitted(fine, seed, plain)), test(fitted(flawed, seed, keywords))
    return found


def rates(runs):
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(one_run, range(runs)))
    flaw = {check: entry[0] for check, entry in FLAWED.items()} | {
        check: entry[2] for check, entry in ON_REQUEST.items()
    }
    means = {check: np.mean([run[check] for run in found], axis=0) for check in flaw}
    return [
        {
            "Check": check,
            "False alarms": f"{means[check][0]:.0%}",
            "Flaw": flaw[check],
            "Noticed": f"{means[check][1]:.0%}",
        }
        for check in flaw
    ]


def timing(rows):
    study, start = mixed(np.random.default_rng(rows), rows), time.perf_counter()
    fit = ice.estimate(study.table, **study.keywords)
    fitting = time.perf_counter() - start
    listed(fit)
    checking = time.perf_counter() - start - fitting
    return {
        "Rows": f"{rows:,}",
        "Fit (s)": f"{fitting:.2f}",
        "Verdicts (s)": f"{checking:.2f}",
        "Ratio": f"{checking / fitting:.2f}",
    }


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--runs", type=int, default=30)
    chosen = parser.parse_args()
    publish(
        "check rates", f"checks --runs {chosen.runs}", rates(2 if chosen.quick else chosen.runs), quick=chosen.quick
    )
    timing(500)
    times = [timing(rows) for rows in ((1000,) if chosen.quick else (1000, 100_000))]
    publish("check times", "checks", times, quick=chosen.quick)
    raise SystemExit(any(float(row["Ratio"]) > 2 for row in times))
