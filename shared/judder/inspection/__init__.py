"""What recordings hold, as far as it shows without a model."""
