"""Detectors: each judges windows against a baseline that it has learnt."""
