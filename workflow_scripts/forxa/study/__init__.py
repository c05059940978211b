"""A study: its configuration, paths, selected runs and cost, as the Snakemake rules and the CLI use them."""
