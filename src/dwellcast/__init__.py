"""Housing forecasts with honest bands, and the reasons behind them."""

import lazy_loader

# The names in __init__.pyi load on first use, so that the command starts without JAX or Polars.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
