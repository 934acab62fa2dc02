"""The models that stand in as services, and the substitution policies."""
