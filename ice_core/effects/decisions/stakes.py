"""What treatment costs, what the outcome is worth, and how far the means go."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats, Ints
from ice_core.base.errors import InputError, Question
from ice_core.data.columns import column, is_number, numbers
from ice_core.data.study import Study

USUAL_SHARE = 0.5
LARGEST = 1e15


@dataclass(frozen=True)
class Stakes:
    higher_is_better: bool | None = None
    value: float = 1.0  # Of one unit of the outcome in the better direction, in the cost's currency.
    cost: float = 0.0
    cost_column: Hashable | None = None
    share: float | None = None
    budget: float | None = None
    without: tuple[Hashable, ...] = ()

    @property
    def worth(self) -> float:
        """What one more unit of the outcome adds."""
        return self.value if self.higher_is_better else -self.value

    @property
    def priced(self) -> bool:
        """Whether gains are in the cost's currency. If not, they are in the outcome's units."""
        return self.cost_column is not None or self.cost != 0 or self.value != 1

    @property
    def counts_money(self) -> bool:
        """Whether units use up the limit by their own costs, and not one place each."""
        return self.budget is not None and self.cost_column is not None

    def costs(self, table: pd.DataFrame, rows: Ints | slice = slice(None)) -> Floats:
        if self.cost_column is None:
            return np.full(len(table.index[rows]), float(self.cost))
        values = column(table, self.cost_column).iloc[rows]
        if not is_number(values) or values.dtype.kind in "mM" or not (numbers(values) >= 0).all():
            raise InputError(
                f"The cost '{self.cost_column}' must be a number, zero or more, for every unit. "
                "Correct the blank or negative cells, or choose another column."
            )
        return numbers(values)

    def sizes(self, costs: Floats) -> Floats:
        """How much of the limit each unit takes. One that is free takes a trace, so that ratios stay finite."""
        return np.maximum(costs, 1e-9 * (costs.mean() or 1)) if self.counts_money else np.ones(len(costs))

    def limit(self, total_cost: float) -> float:
        """The share of everyone, or of what everyone would cost, that can be afforded."""
        if self.budget is None:
            return USUAL_SHARE if self.share is None else float(self.share)
        return 1.0 if self.budget >= total_cost else self.budget / total_cost

    def check(self, study: Study) -> None:
        if self.higher_is_better is None:
            question = f"Is a higher or a lower '{study.roles.outcome}' better?"
            raise Question(question, "higher_is_better", {"Higher": True, "Lower": False})
        self._check_amounts()
        if self.budget is not None and self.share is not None:
            raise InputError("Give either a budget (budget=) or a share to treat (share=), not both.")
        if self.budget is not None and self.cost_column is None and not self.cost:
            raise InputError("A budget needs a cost of treatment above zero. Give a cost, or a share to treat instead.")
        if self.cost_column is None:
            return
        if self.cost:
            raise InputError("Give either one cost for all (cost=) or a column of costs (cost_column=), not both.")
        if self.cost_column in (study.roles.outcome, study.roles.treatment, study.arms.column, *self.without):
            raise InputError(
                f"The ranking may not use '{self.cost_column}', so it cannot be the cost. Choose another column."
            )

    def _check_amounts(self) -> None:
        for name, most in (("value", LARGEST), ("cost", LARGEST), ("budget", math.inf), ("share", 1)):
            amount, optional = getattr(self, name), name in ("budget", "share")
            if amount is None and optional:
                continue
            if not (isinstance(amount, Real) and 0 <= float(amount) <= most and (amount or name == "cost")):
                wanted = {"cost": "of zero or more", "share": "above 0 and up to 1"}.get(name, "above zero")
                hint = " For a column of costs, pass cost_column=." if name == "cost" else ""
                raise InputError(f"The {name} must be a number {wanted}, not {amount!r}.{hint}")
