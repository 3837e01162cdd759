"""Machines that repeat a movement: one window for each cycle."""
