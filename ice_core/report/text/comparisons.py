"""Several arms and outcomes, in words and as a table. `rows` comes from `compare`."""

import pandas as pd

from ice_core.base.wording import counted
from ice_core.designs.design import ATE
from ice_core.fit import Fit
from ice_core.report.text.voice import Names, capital, named, number
from ice_core.sampler.outcome_kinds import OUTCOME_KINDS

BASIS = (
    "Joint intervals are widened so that all hold at once with 95% probability. Figures are in each outcome's own "
    "units, or in percentage points for a yes or no."
)
MAIN = ("Outcome", "Arm", "Average over", "Effect", "95% interval", "Joint interval")
_FIGURES = ["control_mean", "effect", "low", "high", "joint_low", "joint_high", "regression", "regression_se"]


def _in_points(row: pd.Series) -> bool:
    return bool(OUTCOME_KINDS[row.outcome_type].has_risks and 0 <= row.control_mean <= 1)


def _figures(row: pd.Series) -> pd.Series:
    """With the digits that the row's own interval deserves."""
    factor = 100 if _in_points(row) else 1
    return row[_FIGURES].map(lambda value: number(factor * value, factor * (row.high - row.low) / 2))


def table(rows: pd.DataFrame, fit: Fit, names: Names) -> pd.DataFrame:
    def spoken(row: pd.Series) -> dict[str, object]:
        written = _figures(row)
        return {
            "Outcome": named(fit, row.outcome, names).strip("“”") + " (points)" * _in_points(row),
            "Arm": row.arm,
            "Average over": row.estimand,
            "Effect": written.effect,
            "95% interval": f"{written.low} to {written.high}",
            "Joint interval": f"{written.joint_low} to {written.joint_high}",
            "Adjusted p": "under 0.001" if row.p_adjusted < 0.001 else f"{row.p_adjusted:.3f}",
            "Control mean": written.control_mean,
            "Units": row.units,
            "Regression (SE)": f"{written.regression} ({written.regression_se})",
        }

    shown = pd.DataFrame([spoken(row) for _, row in rows.iterrows()])
    shown = shown.drop(columns="Average over") if set(rows.estimand) <= {ATE.label} else shown
    return shown if rows.arm.nunique() > 1 else shown.drop(columns="Arm")


def finding(rows: pd.DataFrame) -> str:
    clear = rows[(rows.joint_low > 0) | (rows.joint_high < 0)]
    said = (
        f"{len(clear) or 'none'} of {counted(len(rows), 'comparison')} show{'s' * (len(clear) < 2)} a clear effect, "
        "allowing for their number."
    )
    if len(rows) < 2 or rows.outcome.nunique() > 1 or clear.empty:
        return capital(said)
    top = clear.loc[clear.effect.abs().idxmax()]
    others = rows.drop(top.name)
    apart = ((others.joint_high < top.joint_low) | (others.joint_low > top.joint_high)).all()
    return (
        f"{said} The largest is that of “{top.arm}”, {_figures(top).effect}{' percentage points' * _in_points(top)}. "
        f"Its joint interval {'lies clear of the other arms’' if apart else 'overlaps another arm’s'}."
    )
