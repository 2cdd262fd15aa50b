"""The dashboard. One file a page; `common` holds what pages share and their larger parts."""
