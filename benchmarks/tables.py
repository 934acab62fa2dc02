def print_tables(o):
    pass
