"""The rules for regional figures, and the Panel that they make."""
