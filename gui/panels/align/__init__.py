"""Aligning scans."""
