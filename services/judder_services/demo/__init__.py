"""`judder demo`: a simulated fleet in which one propeller gets worse."""
