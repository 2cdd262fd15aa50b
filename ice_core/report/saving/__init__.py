"""Single values as JSON. Downloaded scripts import `values` from here, and the study file builds on it."""
