"""Text, as spreadsheets save it and as microcontrollers print it.

`blocks` reads it, and `head` examines its start. A table has a `dialect`, a `header` and `cells`. Lines that name their
values, as in `x = 1`, have `labels` instead. `damage` keeps count of the lines that are left out of either.
"""
