"""Reads PDF files: PDFium gives the lines of each page, which are grouped into sections."""
