"""How large input may be. `docs/files.md` states the same figures."""

MAX_TEXT = 100_000  # characters
MAX_ROW = 10_000_000  # characters
MAX_DEPTH = 200  # lists and objects, one inside another
MAX_WORKBOOK = 1_000_000_000  # bytes, once unzipped
MAX_EXPANSION = 200  # times a workbook's size on disk, where that is over `MAX_ROW` bytes
MAX_SHEET_ROWS = 1_048_576  # Excel's own, as are the next two
MAX_SHEET_COLUMNS = 16_384
MAX_CELL = 32_767  # UTF-16 units

ROW_TOO_LONG = f"this row is over the limit of {MAX_ROW:,} characters. Split or remove it."
