"""The HTML report, and the plots that the console shares with it."""
