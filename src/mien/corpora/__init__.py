"""Manifests, and a reader for each published corpus."""
