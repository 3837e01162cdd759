"""The console: the fleet ranked, each incident with its evidence, and the feedback that retraining uses."""
