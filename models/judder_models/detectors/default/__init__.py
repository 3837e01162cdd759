"""The default detector: vibration physics says *worse*, the autoencoder says *different*. See docs/detection.md.

`detector` takes each window through these steps:

1. `conditions` and `shaft` find its operating condition and its shaft speed.
2. `running` says whether the machine runs at all.
3. `severity` gives the score, from `limits`, `corrections` and `history`. `explanation` puts a fault into words.
4. `novelty` gives the novelty.

`baseline` holds all that these steps compare with, and `learning` makes it from healthy windows.

The names in the shapes of arrays are:

- setpoints: the values of the operating condition at which the baseline was learnt
- indicators: the rows of an `IndicatorTable`
- channels: each axis, and then all axes together
- rows: the frequencies of a scalogram
"""
