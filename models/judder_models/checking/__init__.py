"""A verdict on one recording, with or without a baseline.

`check` runs it through the scorer, and gathers the findings of `shafts`, `windows`, `aircraft` and `motors`.
"""
