"""The rules for rows: which are kept, and whether they make a Panel or Sales."""
