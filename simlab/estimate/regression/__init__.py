"""Regressions on an index c + x'β: accelerated failure time, censored outcomes and counts."""
