"""From a table and a caller's options to a fitted model."""
