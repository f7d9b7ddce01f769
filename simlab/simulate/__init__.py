"""Designs: a model, and how its spells are sampled and censored."""
