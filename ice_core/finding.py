"""What a check can conclude."""

from typing import Literal

Finding = Literal["fine", "look closer", "cannot be judged"]
FINE: Finding = "fine"
LOOK_CLOSER: Finding = "look closer"
CANNOT_JUDGE: Finding = "cannot be judged"
