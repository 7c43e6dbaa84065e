"""The hr-platform command."""
