"""Pictures, plots and 3-D scenes."""
