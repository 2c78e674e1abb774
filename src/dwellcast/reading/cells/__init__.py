"""What one cell means: a date, a number or text."""
