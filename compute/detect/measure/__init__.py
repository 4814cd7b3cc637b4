"""Measuring labelled cells."""
