"""Makes the networks in `resources/models`, which needs PyTorch, and in `poses` the rule that ranks poses.

It is no part of the installed package.
"""
