"""How bad it could get: joint sample paths, stress tests, a book of loans, and their track record."""
