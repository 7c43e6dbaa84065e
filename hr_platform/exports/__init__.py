"""Bytes to a clean frame and a verdict. Knows ADP; knows no Dagster and does no I/O."""
