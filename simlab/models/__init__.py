"""Models as values: baseline hazards, frailties and the hazards built from them."""
