"""Aligning many scans together. `pipeline.py` has the order of the steps."""
