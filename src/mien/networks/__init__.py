"""Torch modules, with no input or output of their own."""
