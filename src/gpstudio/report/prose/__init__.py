"""The sections of the written report."""
