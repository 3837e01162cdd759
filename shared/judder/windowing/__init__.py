"""From frames to windows to features."""
