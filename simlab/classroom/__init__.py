"""The live page and the exercises."""
