"""Recordings on disk, read as frames.

`Recording` takes a file through these steps:

| Step | Where |
|---|---|
| The file becomes a `table` of named columns. | `formats`, with the help of `text`, `flight` and `waveforms` |
| One sensor is picked, and its columns get their roles. | `columns` |
| The columns become numbers in m/s² and nanoseconds. | `channels`, `scales`, `times`, `units` |
| The timestamps become an even rate and a sample counter. | `timing` |

`manifest` reads lists of recordings, and `writing` writes recordings and tables.
"""

from judder.recordings.manifest import Entry, read_manifest
from judder.recordings.options import ReadOptions
from judder.recordings.recording import Recording

__all__ = ["Entry", "ReadOptions", "Recording", "read_manifest"]
