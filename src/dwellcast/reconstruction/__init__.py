"""Sales to continuous series for units and regions."""
