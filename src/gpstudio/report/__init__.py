"""Draws a StudyResult and computes nothing.

`contents` lists the study's tables, figures and paragraphs; `workbook`, `html` and `word` each
render that list, and `folder` puts their files in place.
"""
