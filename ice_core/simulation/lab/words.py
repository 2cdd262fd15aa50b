"""What the lab's factors, levels and scores are called, and what a comparison shows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ice_core.base.wording import counted
from ice_core.fit import Fit
from ice_core.matching.matcher import PROCEDURES
from ice_core.report.text.voice import Voice, number
from ice_core.simulation.lab.grid import DEFAULT, DESIGN, USUAL, Spec
from ice_core.simulation.slides import EFFECTS, Normal

FACTORS = {
    "method": "Method",
    "rows": "Units",
    "outcome": "Outcome equation",
    "assignment": "Assignment",
    "effects": "Effects",
    "covariates": "Covariates",
    "pool": "Donor pool",
}
TARGETS = {"ice": "Individual effects", "ate": "The average effect"}
METRICS = {
    "bias": "Posterior-mean bias",
    "loss": "Expected error loss",
    "power": "Power",
    "calibration": "Calibration",
}
SHARES = ("power", "calibration")
MEANINGS = (
    "Bias is the estimate less the truth. Loss is how far the posterior's draws typically lie from the truth. "
    "Power is the share of 95% intervals that exclude zero, and calibration the share that hold the truth."
)


def _normal(part: Normal) -> str:
    return f"{part.share:.0%} " * (part.share < 1) + f"N({part.mean:g}, {part.variance:g})".replace("-", "−")


_NAMED: dict[str, Mapping[Any, str]] = {
    "method": {name: procedure.title for name, procedure in PROCEDURES.items()} | {DEFAULT: "Our default"},
    "outcome": {1: "Linear", 2: "Mildly curved", 3: "Very curved"},
    "assignment": {"random": "Random", "linear": "Confounded, linear", "curved": "Confounded, curved"},
    "effects": {name: " + ".join(map(_normal, parts)) for name, parts in EFFECTS.items()},
}


def level(factor: str, value: Any) -> str:
    if factor == "pool" and "-" in value:
        return f"Random, {value.replace('-', ' to ')}"
    return _NAMED[factor][value] if factor in _NAMED else f"{value:,}" if factor == "rows" else str(value)


def _listed(factor: str, values: Mapping[str, Any]) -> str:
    return f"{FACTORS[factor].lower()}: {level(factor, values[factor])}"


def data_set(spec: Spec) -> str:
    named = "; ".join(_listed(factor, spec._asdict()) for factor in (*DESIGN, "effects"))
    return f"Simulated data, after Lam (2013). {named[0].upper()}{named[1:]}."


def finding(by_method: pd.DataFrame, target: str) -> str:
    """What was seen. Whether a gap is more than chance is for the chart's bars to show."""
    values = by_method.pivot(index="method", columns="score", values="value")
    loss, held = values[f"{target}_loss"], values[f"{target}_calibration"]
    best, worst, what = loss.idxmin(), held.idxmin(), TARGETS[target].lower()
    sets = counted(int(by_method.data_sets.max()), "simulated data set")
    had = "the least loss," if len(values) > 1 else "a loss of"
    lowest = f" “{level('method', worst)}” held it least often, at {held[worst]:.0%}." * bool(held[worst] < held[best])
    return (
        f"For {what} in {sets}, “{level('method', best)}” had {had} {number(loss[best])}, "
        f"and its 95% intervals held the truth {held[best]:.0%} of the time.{lowest}"
    )


def basis(table: pd.DataFrame, held: list[str]) -> str:
    fixed = f" Held fixed: {'; '.join(_listed(factor, USUAL) for factor in held)}." * bool(held)
    error = (
        "Bars are 95% Monte Carlo margins."
        if table.replicated.all()
        else "With one replication, the bars are 95% margins from the spread between designs, which overstates chance."
    )
    return f"{MEANINGS} {error} Every method but our default is the paper's sampler as published.{fixed}"


def readable(table: pd.DataFrame, factor: str, target: str) -> pd.DataFrame:
    """A row for each method and level, with each metric's Monte Carlo standard error in brackets."""
    columns: dict[str, list[str]] = {}
    by = list(dict.fromkeys([factor, "method"]))
    for metric, title in METRICS.items():
        rows, scale = table[table.score == f"{target}_{metric}"], 100 if metric in SHARES else 1
        columns |= {FACTORS[name]: [level(name, value) for value in rows[name]] for name in by}
        columns[title + " (%)" * (metric in SHARES)] = [
            f"{number(scale * value, 2 * scale * error)} ({number(scale * error, 2 * scale * error)})"
            for value, error in zip(rows.value, rows.error, strict=True)
        ]
    return pd.DataFrame(columns)


def against_truth(fit: Fit, voice: Voice, truth: pd.Series, scores: Mapping[str, float]) -> str:
    average = fit.average()
    return (
        f"The true average effect is {voice.value(average, float(truth.mean()))}{voice.suffix}, and the 95% interval, "
        f"{voice.interval(average)}, {'holds' if scores['ate_calibration'] else 'misses'} it. "
        f"{scores['ice_calibration']:.0%} of the units' own 95% intervals hold their true effects."
    )
