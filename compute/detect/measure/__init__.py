"""Measuring cells, and gating them by their measurements."""
