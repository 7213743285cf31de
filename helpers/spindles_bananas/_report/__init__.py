"""Render a `Verdict` as the files of a report."""
