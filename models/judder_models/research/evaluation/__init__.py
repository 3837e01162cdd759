"""Detectors side by side on labelled recordings."""
