"""The hierarchical state-space model of units' prices."""
