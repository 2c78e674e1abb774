"""The rules for lists of sales, and the Sales that they make."""
