"""Spells, and the ways that data become spells."""
