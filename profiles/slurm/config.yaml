# snakemake --profile profiles/slurm. The account and partitions are under `cluster` in config.yaml.
executor: slurm
jobs: 50
local-cores: 2
keep-going: true
latency-wait: 60
# Each retry doubles the memory request. Training that reaches its time limit requeues itself and uses no retry.
retries: 3
slurm-requeue: true
# Prediction takes seconds, so it runs in the allocation of its fine-tuning job.
groups: {finetune: tagger, predict: tagger}
