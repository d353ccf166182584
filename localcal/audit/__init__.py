"""The report, the bundle and its verification."""
