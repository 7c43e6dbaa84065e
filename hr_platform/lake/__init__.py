"""Folders, receipts and archive names, over a local folder or Azure."""
