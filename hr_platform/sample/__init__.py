"""An invented company and its exports."""
