"""Each paper's own protocol, run on other data."""
