# The demo with cluster resources. The GPU devices are fake, so jobs run on the CPU.
results: results/slurm-demo

models:
  base:
    pretrain: {steps: 1500} # exceeds the time limit of one submission

machine: {device: cpu}
cluster: {partition: cpu, gpu_partition: gpu}

resources:
  pretrain: {threads: 2, gpu: 2, mem_mb: 3000, runtime: 1}
  finetune: {gpu: 1, mem_mb: 2000}
  predict: {gpu: 1}
