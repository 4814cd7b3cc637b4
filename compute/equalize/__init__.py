"""Histogram equalization and its relatives."""
