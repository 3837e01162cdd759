"""Names a fault from raw samples, after the selective-embedding paper."""
