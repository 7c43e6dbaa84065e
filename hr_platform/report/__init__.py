"""The marts as one HTML page and as an Excel workbook."""
