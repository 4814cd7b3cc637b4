"""Signed distances from a cloud to a reference cloud or mesh."""
