"""File formats, which need no torch, and the DatasetReaders over them."""
