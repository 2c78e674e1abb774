"""A constant-quality price index for each region."""

from dwellcast.reconstruction.index.regional import chain, describe, regional_panel

__all__ = ["chain", "describe", "regional_panel"]
