"""The papers' experiments, as short recipes over the rest of the library."""
