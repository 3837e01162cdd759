"""Recordings on disk, read as frames.

`Recording` takes a file through these steps:

| Step | Modules |
|---|---|
| The file becomes a `table` of named columns. | `formats`; for text also `dialect`, `header`, `cells`, `blocks` |
| Each column gets a role, and its unit is converted. | `channels`, `columns`, `column_names`, `times`, `units` |
| Rows that were logged twice are dropped. | `repeats` |
| The timestamps give the sample period. | `grid_search`, `grid_spectrum`, `grid`, `rough_period`, `steps` |
| The rows are cut at each gap, and numbered. | `breaks`, `clock` |

`manifest` reads lists of recordings, and `writing` writes recordings and tables.
"""

from judder.recordings.manifest import Entry, read_manifest
from judder.recordings.options import ReadOptions
from judder.recordings.recording import Recording

__all__ = ["Entry", "ReadOptions", "Recording", "read_manifest"]
