"""Recordings on disk, read as frames."""

from judder.recordings.manifest import Entry, read_manifest
from judder.recordings.options import ReadOptions
from judder.recordings.recording import Recording

__all__ = ["Entry", "ReadOptions", "Recording", "read_manifest"]
