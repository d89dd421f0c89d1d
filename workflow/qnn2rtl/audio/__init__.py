"""The audio front end as users meet it: filter banks, PyTorch layers and recordings."""
