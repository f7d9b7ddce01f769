"""The one likelihood of parametric hazards with frailty, and the search for its maximum."""
