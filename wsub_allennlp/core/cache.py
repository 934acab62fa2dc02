"""Where paid answers, features and trained services are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """A folder under `WSUB_CACHE` (else the user's cache) that only its owner can read."""
    root = Path(os.environ.get("WSUB_CACHE") or user_cache_path("wsub")).expanduser()
    folder = root / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
