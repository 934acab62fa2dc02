"""Scores and their uncertainty. Nothing here imports torch or AllenNLP."""
