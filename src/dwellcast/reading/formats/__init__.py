"""Bytes to cells: files, archives, delimited text, workbooks and downloads."""
