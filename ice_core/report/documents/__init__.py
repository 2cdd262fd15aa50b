"""The files that a result leaves as: the brief, spreadsheets and draws."""
