"""Every option, declared once for the command line, Python and the workflow's config.

These modules import nothing heavy, so that `--help` and the Snakefile start at once.
"""
