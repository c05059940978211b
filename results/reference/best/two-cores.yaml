# The measured run's overrides of experiments/best.yaml. docs/accuracy.md has the command.
results: results/best

study:
  models: [xlmr-large]
  baseline: xlmr-large
  tasks: [ctag_ner, treegal_joint]
  tables: [table2, table4]

tasks:
  ctag_ner: {grid: null}
  treegal_joint: {finetune: {epochs: 14, pooling: mean}}

datasets:
  bosque:
    title: the dev and test files of UD Portuguese-Bosque r2.14, as a stand-in for its training file
    train:
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Portuguese-Bosque/r2.14/pt_bosque-ud-dev.conllu
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Portuguese-Bosque/r2.14/pt_bosque-ud-test.conllu
    dev: null
    dev_share: 0.01

resources:
  finetune: {threads: 1}
  predict: {threads: 1}
