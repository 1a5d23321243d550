"""Choosing the next experiments: the design space, and the batch that is worth most in it."""
