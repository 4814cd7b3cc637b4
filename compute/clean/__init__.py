"""Cleaning a cloud, before it is sampled or aligned."""
