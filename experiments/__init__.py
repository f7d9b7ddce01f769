"""The catalogue: one page per phenomenon or paper."""
