"""The voters of an ensemble."""
