"""The HTML report of `score` and `replay`, and the pictures that the console shares with it."""
