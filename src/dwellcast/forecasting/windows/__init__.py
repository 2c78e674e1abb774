"""A panel as every model takes it: in logs, split into market and local parts, and cut into windows."""
