"""What deploy/generate.py makes its files from."""
