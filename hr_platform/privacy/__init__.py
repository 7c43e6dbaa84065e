"""All of erasure: finding a person, blanking them in every table and file, and making it last."""
