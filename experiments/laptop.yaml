# Real data and reduced models, in an hour or two on two CPU cores.
study:
  seeds: [1]
  leave_out:
    mbert: [ctag_pos, ctg_upos, ctg_fpos, ctg_parse] # several more hours on two cores
  data: reduced encoders

pretrain:
  layers: 4
  width: 128
  heads: 2
  dropout: 0.0
  start: local
  extra_masking: 0.25
  batch_size: 16
  steps: 3000
  learning_rate: 2.0e-3
  warmup: 0.2
  evaluations: 10
  dev_tokens: 16384

models:
  small:
    pretrain: {layers: 2, batch_size: 16, steps: 2250}
  base-2ph:
    pretrain: {batch_size: 4, steps: 400, extra_masking: 0.0, learning_rate: 3.0e-4}

tasks:
  ctag_pos: {finetune: {epochs: 1}}

# On a few cores, parallel single-threaded jobs have more throughput than one multi-threaded job.
resources:
  pretrain: {threads: 1, gpu: 0, mem_mb: 4000}
  finetune: {threads: 1, gpu: 0, mem_mb: 4000}
  predict: {threads: 1, gpu: 0, mem_mb: 2000}
