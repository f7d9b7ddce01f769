"""What follows from any fit: predictions, ratios and tests of restrictions."""
