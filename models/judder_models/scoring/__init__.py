"""The scoring stage: from features to results, incidents, notices and readings."""
