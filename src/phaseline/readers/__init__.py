"""Users' files, tables and arrays -> Scan."""
