"""ADP's employee export: its headers, the rules for its rows, and its comparison with the last."""
