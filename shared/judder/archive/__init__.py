"""The archive, on a folder or S3: every frame, every incident, and what people said of them."""

from judder.archive.frames import Archive
from judder.archive.journal import Feedback, Journal

__all__ = ["Archive", "Feedback", "Journal"]
