"""Split, fit every system, choose, test and ship: what `wsub` does, as a Python API."""
