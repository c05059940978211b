# The fast recipe against random initialization (the "ordinary" models) at three learning rates, for two model sizes.
# docs/accuracy.md has the command. Sequences are short, so that random initialization leaves its loss plateau sooner.
results: results/recipe

study:
  models: [s-untrained, s-ordinary-0.5, s-ordinary-1, s-ordinary-2, s-fast, s-fast-short,
    m-untrained, m-ordinary-0.25, m-ordinary-0.5, m-ordinary-1, m-fast, m-fast-short]
  baseline: null
  tasks: [treegal_fpos, treegal_parse]
  seeds: [1]
  tables: [table4]
  figures: []
  compare_with_paper: false
  data: reduced encoders

corpus:
  vocabulary_size: 8000

pretrain:
  positions: 32
  length: 32
  batch_size: 64
  dropout: 0.0
  warmup: 0.1
  evaluations: 20
  dev_tokens: 32768

# The number in a model name is its learning rate x 1000. A fast model trains no longer than the ordinary ones.
models:
  base-2ph: {pretrain: {length: 32}} # not run, but its length must not exceed pretrain.positions
  s-untrained:
    pretrain: {<<: &s {layers: 2, width: 128, heads: 2, tokens: 14000000}, steps: 0}
  s-ordinary-0.5:
    pretrain: {<<: *s, learning_rate: 5.0e-4}
  s-ordinary-1:
    pretrain: {<<: *s, learning_rate: 1.0e-3}
  s-ordinary-2:
    pretrain: {<<: *s, learning_rate: 2.0e-3}
  s-fast:
    pretrain: {<<: [&fast {start: local, extra_masking: 0.25, warmup: 0.2}, *s], learning_rate: 2.0e-3, tokens: 10000000}
  s-fast-short:
    pretrain: {<<: [*fast, *s], learning_rate: 2.0e-3, tokens: 2500000}
  m-untrained:
    pretrain: {<<: &m {layers: 4, width: 192, heads: 3, tokens: 11000000}, steps: 0}
  m-ordinary-0.25:
    pretrain: {<<: *m, learning_rate: 2.5e-4}
  m-ordinary-0.5:
    pretrain: {<<: *m, learning_rate: 5.0e-4}
  m-ordinary-1:
    pretrain: {<<: *m, learning_rate: 1.0e-3}
  m-fast:
    pretrain: {<<: [*fast, *m], learning_rate: 1.3e-3, tokens: 9000000}
  m-fast-short:
    pretrain: {<<: [*fast, *m], learning_rate: 1.3e-3, tokens: 2000000}

resources:
  pretrain: {threads: 1, gpu: 0, mem_mb: 2000}
  finetune: {threads: 1, gpu: 0, mem_mb: 2000}
  predict: {threads: 1, gpu: 0, mem_mb: 2000}
