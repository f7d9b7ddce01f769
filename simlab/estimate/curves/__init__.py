"""Curves and tests that need no model: Kaplan-Meier, hazards, life tables and rank tests."""
