"""Population answers, to draw beside the simulations."""
