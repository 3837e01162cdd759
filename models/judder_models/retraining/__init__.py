"""New baselines from the archive, promoted only where they are no worse."""
