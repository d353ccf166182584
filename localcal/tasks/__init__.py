"""Contracts, prompts and metrics: all that depends on the kind of task."""
