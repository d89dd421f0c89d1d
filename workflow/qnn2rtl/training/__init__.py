"""Data sets, model recipes and the loops that train them."""
