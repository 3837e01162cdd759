"""From healthy recordings to a bundle."""
