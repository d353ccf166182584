"""Readers, writers and de-duplication."""
