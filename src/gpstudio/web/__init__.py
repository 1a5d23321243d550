"""The local web page. It gathers options, starts jobs, and shows the folders that they write.

Modules that load pandas or SciPy are imported on first use, so that the page opens at once.
"""
