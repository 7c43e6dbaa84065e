"""What is particular to feeds: the order of their files, their verdicts and their loads."""
