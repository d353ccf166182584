"""Screening by people: ranking, stopping, agreement and simulation."""
