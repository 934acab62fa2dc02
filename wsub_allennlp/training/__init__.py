"""One training loop, and the learners that run in it."""
