"""From the timestamps that a logger wrote to the even clock that its sensor kept.

A sensor samples evenly, but a logger stamps its rows late, coarsely or in batches, and loses some. So the order of the
rows is trusted, and no single stamp is. `timeline` takes a log through these steps:

| Step | Modules |
|---|---|
| Rows that were logged twice are dropped. | `repeats` |
| A log in which sensors take turns under each stamp is refused. | `turns` |
| Rows that were stamped as a buffer drained become a batch. | `drains` |
| The log is cut where the rate changes. Each section then gets a `clock`, which does the rest. | `sections` |
| The stamps give the sample period. | `period`, from `batches`, `grid_search` or `rough_period` |
| A section whose losses cannot be placed is refused. | `wander` |
| The rows are cut at each gap, and numbered. | `breaks` |
"""
