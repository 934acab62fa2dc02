"""Errors whose message is written for the user."""


class InputError(ValueError):
    """A file, config or option is wrong. The message says where, and how to fix it."""
