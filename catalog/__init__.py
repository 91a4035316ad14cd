"""Reviewed, dated prices of AI models."""
