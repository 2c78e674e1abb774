"""Files and frames to a Panel or Sales."""
