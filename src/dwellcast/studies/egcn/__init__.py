"""The experiments of the EGCN paper, and the controls that it lacks."""
