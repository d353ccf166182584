"""Typed values from full texts, each tied to the passage that it came from."""

from localcal.tasks.extraction.kind import Extraction

__all__ = ["Extraction"]
