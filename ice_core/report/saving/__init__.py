"""The study file: a zip of JSON, Parquet and plain arrays that reopens a fit with no refit.

`schema` names the records, `records` walks them, `values` and `frames` pack what they hold, and `archive` is the zip.
"""

from ice_core.report.saving.files import EXTENSION, VERSION, Saved, as_bytes, load, open_study, save

__all__ = ["EXTENSION", "VERSION", "Saved", "as_bytes", "load", "open_study", "save"]
