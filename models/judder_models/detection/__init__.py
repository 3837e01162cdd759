"""From features to verdicts and incidents: network, then detector, then verdict, then persistence."""
