"""Fetch, verify and run model files."""
