"""The functions that read, compute and write. `gpstudio` offers each of them by name."""
