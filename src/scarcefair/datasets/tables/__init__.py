"""Users' own tables: files, addresses and OpenML ids."""
