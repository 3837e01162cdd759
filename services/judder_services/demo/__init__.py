"""`judder demo`: a simulated fleet through a local broker and the real services."""
