"""Experiments: declaring one, finding it, running it and saving what it shows."""
