"""Slow, obvious NumPy versions of the kernels. They share no code with the product."""
