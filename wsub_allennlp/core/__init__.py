"""Values, offsets, tasks and rules. Nothing here imports torch or AllenNLP."""
