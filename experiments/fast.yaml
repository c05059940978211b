# Pre-training within a token and time budget, with the fast recipe of docs/recipe.md.
study:
  models: [mbert, fast, continued]
  figures: [curves]
  compare_with_paper: false
  data: encoders pre-trained to a budget

pretrain:
  tokens: 2000000000 # each model stops at the first of tokens and hours
  hours: 8
  start: local
  extra_masking: 0.25
  learning_rate: 3.0e-4 # about 0.25 / hidden size
  warmup: 0.2
  evaluations: 20
  dev_tokens: 100000

models:
  fast: {}
  continued:
    init: mbert
    vocabulary: replace
    pretrain: {extra_masking: 0.0, learning_rate: 1.0e-4, warmup: 0.05}

figures:
  curves: [fast, continued]
