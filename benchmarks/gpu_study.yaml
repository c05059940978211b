# The study of make gpu-check. It keeps the default resources, so its jobs request a GPU as those of a real study do.
results: results
generate: generated
language: art

study:
  models: [untrained, small]
  baseline: untrained
  tasks: [treegal_upos, treegal_parse]
  seeds: [1, 2]
  tables: [table4]
  figures: [figure2]
  compare_with_paper: false
  data: a check of the hardware; these scores say nothing about a real study

corpus:
  dump: generated/dump.xml
  vocabulary_size: 500

pretrain: {start: local, evaluations: 3, dev_tokens: 4000}

models:
  untrained: # of base size, for a realistic load on the GPU's memory
    pretrain: {steps: 0}
  small:
    pretrain: {layers: 4, width: 256, heads: 4, batch_size: 32, steps: 150, learning_rate: 1.0e-3, warmup: 0.2}

datasets:
  treegal:
    title: generated treebank
    train: generated/large-train.conllu
    test: generated/large-test.conllu

tasks:
  treegal_upos: {finetune: {epochs: 2}}
  treegal_parse: {finetune: {epochs: 2}}
