"""The files of a feed as typed rows and faults. Knows no Dagster and no lake."""
