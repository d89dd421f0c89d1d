"""From a config to the jobs that Snakemake runs. The Snakefile imports this, so it needs no NumPy or framework."""
