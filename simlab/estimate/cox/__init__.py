"""Cox's model, its partial likelihood, and the tests that rest on it."""
