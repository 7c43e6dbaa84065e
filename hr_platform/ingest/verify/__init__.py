"""The `verify` command: checks that the warehouse and gold are what the files say."""
