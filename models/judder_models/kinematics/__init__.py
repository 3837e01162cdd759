"""Names faults from one snapshot of samples and a machine's parts, with no baseline and no network.

`snapshot` gathers windows, and `watch` decides for a stream when to examine them and which findings stand.
`examination` takes a snapshot through these steps:

1. `speed` refines the shaft's speed, and `spectra` turns the samples into spectra over orders of it.
2. `bearings`, `gears` and `shaft` each look for their own patterns of lines.

The methods are those of Randall and Antoni, "Rolling element bearing diagnostics: a tutorial", 2011.
"""
