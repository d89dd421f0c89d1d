"""One script a rule. Each reads its task from standard input."""
