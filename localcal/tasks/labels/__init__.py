"""The kinds whose values are labels, scored under a cost matrix."""
