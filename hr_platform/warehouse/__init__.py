"""The transactions, and one module for each warehouse."""
