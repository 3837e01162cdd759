"""Learns the default detector's baseline from healthy windows. `calibration` calls the other modules in turn."""
