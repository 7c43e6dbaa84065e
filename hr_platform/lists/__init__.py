"""The people behind each figure: their rows from gold, their names, and the file to open."""
