"""Proposers: each offers a few edits of one kind for a text."""
