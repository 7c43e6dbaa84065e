"""An invented company and its exports."""

# How the names of its exports begin, by which they are told from real ones.
INVENTED = "InventedEmployees"
