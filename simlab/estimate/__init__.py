"""Estimators, over one optimiser, one risk-set scan and one likelihood."""
