"""Networks, training and detection."""
