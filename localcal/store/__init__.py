"""Migrations and queries. All SQL is here."""
