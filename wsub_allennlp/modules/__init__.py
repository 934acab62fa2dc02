"""Encoders, the feature cache, candidate proposers, the rephraser and the masker."""
