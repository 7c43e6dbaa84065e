"""The lake: a store of files, local or on Azure, with its folders, receipts and silver layer."""
