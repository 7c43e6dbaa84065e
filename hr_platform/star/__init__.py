"""Each table declared once, with key allocation and fact building on frames."""
