# Snakemake loads this profile automatically, in addition to any --profile. Command-line flags take precedence.
cores: all
# The default scheduler starts a solver process after every job.
scheduler: greedy
# A killed job is rerun, and training then resumes from its checkpoint.
rerun-incomplete: true
# Only for an output that has no entry in records/, such as one from an earlier release.
rerun-triggers: [mtime, params, input]
max-checksum-file-size: 64MB
