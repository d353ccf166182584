"""The runner, splits, GEPA, the decision layer and studies."""
