"""Arrays in, arrays out: covariance terms, inference and the optimiser."""
