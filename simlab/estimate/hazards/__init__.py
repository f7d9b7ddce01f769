"""Parametric hazard models: PH, MPH, grouped time, competing risks and timing of events."""
