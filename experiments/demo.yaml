# The whole workflow, offline and in minutes, on a generated dump and generated labelled datasets.
generate: results/demo/generated
language: art # the code for an artificial language

study:
  models: [untrained, small, base, base-2ph]
  baseline: untrained
  seeds: [1, 2]
  compare_with_paper: false
  data: generated data in an invented language; these scores say nothing about a real one

corpus:
  dump: results/demo/generated/dump.xml
  vocabulary_size: 500

pretrain:
  layers: 2
  width: 128
  heads: 2
  dropout: 0.0
  start: local
  extra_masking: 0.25
  length: 32
  batch_size: 16
  steps: 500
  learning_rate: 2.0e-3
  warmup: 0.2
  evaluations: 10
  dev_tokens: 4000

models:
  untrained:
    pretrain: {steps: 0, start: random}
  small:
    pretrain: {layers: 1, batch_size: 16, steps: 400}
  base-2ph:
    pretrain: {length: 128, batch_size: 4, steps: 100, extra_masking: 0.0, learning_rate: 3.0e-4}

datasets:
  ctag_pos:
    title: generated tags
    licence: ""
    train: results/demo/generated/pos-train.tsv
    test: results/demo/generated/pos-test.tsv
    dev_lines: 400
  ctag_ner:
    title: generated entities
    licence: ""
    train: results/demo/generated/ner-train.tsv
    test: results/demo/generated/ner-test.tsv
    dev_lines: 400
  ctg:
    title: generated treebank, larger
    licence: ""
    train: results/demo/generated/large-train.conllu
    dev: results/demo/generated/large-dev.conllu
    test: results/demo/generated/large-test.conllu
  treegal:
    title: generated treebank, smaller
    licence: ""
    train: results/demo/generated/small-train.conllu
    test: results/demo/generated/small-test.conllu

tasks:
  ctag_pos: {finetune: {epochs: 2, batch_size: 16}}
  ctag_ner: {finetune: {epochs: 4, batch_size: 8, learning_rate: 2.0e-4}}
  ctg_upos: {finetune: {epochs: 2}}
  ctg_fpos: {finetune: {epochs: 2}}
  ctg_parse: {finetune: {epochs: 4}}
  treegal_upos: {finetune: {epochs: 3}}
  treegal_fpos: {finetune: {epochs: 3}}
  treegal_parse: {finetune: {epochs: 6}}

tables:
  table1:
    sentence: os mábes sunis dámon o reká en kas Toti Ranu .

resources:
  stream: {mem_mb: 1000, runtime: 10}
  corpus: {threads: 1, mem_mb: 1000, runtime: 10}
  pretrain: {threads: 1, gpu: 0, mem_mb: 1000, runtime: 10}
  finetune: {threads: 1, gpu: 0, mem_mb: 1000, runtime: 10}
  predict: {threads: 1, gpu: 0, mem_mb: 1000, runtime: 10}
