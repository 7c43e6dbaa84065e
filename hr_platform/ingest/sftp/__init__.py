"""Fetching exports from an SFTP server into the lake."""
