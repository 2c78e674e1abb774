"""Charts from arrays and tables. They know of no result, so that every result can draw itself."""
