"""The default detector: vibration physics says *worse*, the autoencoder says *different*. See docs/detection.md."""
