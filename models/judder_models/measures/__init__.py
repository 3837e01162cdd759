"""What can be told of a window with no network: sensor health, activity, impacts, indicators and zones."""
