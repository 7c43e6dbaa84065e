"""Blanks a person in frames and in files. Knows no Dagster and does no I/O."""
