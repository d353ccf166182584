"""The `query` kind: a Boolean search, written by the student and judged by what it retrieves."""

from localcal.tasks.query.kind import Query

__all__ = ["Query"]
