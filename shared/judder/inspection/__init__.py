"""What recordings hold, told with no model."""
