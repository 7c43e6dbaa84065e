"""Bytes to rows, for exports and feeds alike. Knows nothing of ADP's columns, and does no I/O."""
