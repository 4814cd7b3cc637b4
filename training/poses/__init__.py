"""Fits the rule that ranks poses and says whether to trust them. It needs no PyTorch."""
