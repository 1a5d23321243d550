"""The figures of a study, each with the data that it draws."""
