"""Decode recordings and photos."""
