"""What is particular to ADP's exports: their verdicts, baselines and silver rows."""
