"""The warehouse: its transactions, keys and tables, over one dialect for each vendor."""
