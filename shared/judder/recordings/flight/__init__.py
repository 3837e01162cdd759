"""What autopilots' logs mean. `log` has what they share; the formats `ulog` and `dataflash` use the rest."""
