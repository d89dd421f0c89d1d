"""The planner: which form each layer takes, how deep each buffer is, and when everything happens."""
