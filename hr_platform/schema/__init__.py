"""The tables, the members of the dimensions, and the rule for who is employed."""
