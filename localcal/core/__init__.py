"""Frozen types, errors and hashing. Standard library only."""
