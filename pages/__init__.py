"""The dashboard: one file a page, made of `views`, which use `widgets`, which use `state`."""
