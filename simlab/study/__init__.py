"""Monte Carlo studies: replications, storage, performance measures and claims."""
