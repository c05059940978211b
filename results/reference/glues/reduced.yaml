# The reduced run's overrides of experiments/beto.yaml. docs/accuracy.md has the command.
results: results/glues

study:
  models: [mbert]
  tasks: [conll, xnli, tar_mlqa, tar_xquad]
  seeds: [1]
  figures: []
  compare_with_paper: false
  data: >-
    reduced: one point of the grid; XNLI trained on its dev set; questions trained on part of TAR's dev set,
    and tested on MLQA's dev set and XQuAD

grid: null
finetune: {learning_rate: 5.0e-5, epochs: 2}

datasets:
  xnli:
    title: XNLI, dev to test
    licence: CC BY-NC 4.0
    train: reduced/xnli-dev.tsv
    dev: null
    test: reduced/xnli-test.tsv
    keep: {language: es}
    rename: {contradictory: contradiction, "0": entailment, "1": neutral, "2": contradiction}
  tar_mlqa:
    title: TAR dev to MLQA dev
    licence: CC BY 4.0
    train: reduced/tar-unseen.json
    dev: null
    dev_share: 0.02
    test: reduced/mlqa-dev.json
  tar_xquad:
    title: TAR dev to XQuAD
    train: reduced/tar-unseen.json
    dev: null
    dev_share: 0.02

tasks:
  tar_mlqa: {finetune: {length: 384, epochs: 1, batch_size: 8, learning_rate: 7.0e-5, head_learning_rate: 1.0e-3, frozen_layers: 4}}

resources:
  finetune: {threads: 1}
  predict: {threads: 1}
