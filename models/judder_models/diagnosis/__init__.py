"""Names a fault from raw samples.

The method is that of "Temporal Domain Vibration Fault Diagnosis of Drone Blades via Selective Embedding".
"""
