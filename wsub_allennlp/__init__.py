"""Adapt text to an entity or sentiment service that you cannot retrain."""

__version__ = "0.1.0"
