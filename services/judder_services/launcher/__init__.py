"""Builds the services that `judder serve` names, and runs them in one process."""
