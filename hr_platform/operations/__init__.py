"""What a user can ask for. Each operation returns its result, and prints nothing."""
