# The Bertinho study (Vilares, Garcia and Gómez-Rodríguez 2021) at full size, and every default.
# The files in experiments/ override parts of it. docs/configuration.md explains each key.

results: null # results/, or results/NAME/ under --configfile NAME.yaml
mirror: null # a directory that may hold https://HOST/PATH as HOST/PATH
contact: null # your e-mail address, which Wikimedia requests in the User-Agent
max_cpu_hours: 48 # a local run with no GPU refuses to pre-train for longer
generate: null # a directory in which to write the demo's generated data
language: gl # a Wikipedia or ISO 639 code, for the default dump, the language filter and model cards
treebank_files: https://raw.githubusercontent.com/UniversalDependencies/{repository}/{release}/{language}_{name}-ud-{split}.conllu

# What to run, selected from the entries below.
study:
  models: [mbert, small, base, base-2ph]
  baseline: mbert
  tasks: [ctag_pos, ctag_ner, ctg_upos, ctg_fpos, ctg_parse, treegal_upos, treegal_fpos, treegal_parse]
  datasets: [] # each gets a task and a table of the same name
  leave_out: {} # MODEL: [TASK, ...]
  seeds: [1, 2, 3]
  tables: [table1, table2, table3, table4]
  figures: [figure1, figure2]
  compare_with_paper: true
  data: encoders at the paper's size # printed with every table and figure, beside the dump's name

corpus:
  # {wiki} is the Wikipedia of `language`, such as glwiki.
  dump: https://dumps.wikimedia.org/{wiki}/latest/{wiki}-latest-pages-articles-multistream.xml.bz2
  texts: [] # additional sources, each a string or {source: SOURCE, field: text, max_words: 0}
  licence: CC BY-SA, if it is a Wikipedia # for model cards
  filters: # forxa init turns on the first three
    other_languages: false
    near_duplicates: false
    boilerplate: false
    duplicate_paragraphs: false
    similarity: 0.6
    min_repeats: 10
  deduplicate: false
  shards: 1 # parallel jobs for filtering and tokenization
  train_share: 0.95
  vocabulary_size: 30000

vocabulary:
  algorithm: wordpiece
  lowercase: false
  placeholders: 0
  sample_mb: 0

vocabularies: {} # additional vocabularies, as overrides of `vocabulary`

# A model with an `encoder` (a Hugging Face name or a directory) is imported. The others are pre-trained.
models:
  mbert:
    encoder: google-bert/bert-base-multilingual-cased
  small:
    pretrain: {layers: 6, batch_size: 128, steps: 1500000}
  base: {}
  base-2ph:
    init: base
    pretrain: {length: 512, batch_size: 12, steps: 1400000, seed: 2}

pretrain:
  layers: 12
  width: 768 # hidden size
  intermediate_size: 0 # of the feed-forward layers; 0 is four times the width
  heads: 12
  positions: 512 # maximum sequence length
  dropout: 0.1
  start: random # weight initialization
  length: 128 # sequence length
  batch_size: 96
  steps: 2000000
  tokens: 0 # the schedule ends at the first of steps, tokens, hours and max_epochs; for those three, 0 is unlimited
  hours: 0
  max_epochs: 0
  keep_best: false # keep the weights with the lowest dev loss, not the last
  masking: 0.15
  extra_masking: 0.0
  whole_words: false
  masks: 0
  learning_rate: 1.0e-4
  warmup: 0.01
  weight_decay: 0.01
  epsilon: 1.0e-8
  beta2: 0.999
  muon_factor: 0.0
  clip_norm: 1.0
  evaluations: 100
  dev_tokens: 1000000
  seed: 1

# Applies to every encoder, unless a task or a model overrides it.
finetune:
  epochs: 10 # 0 derives them from reference_epochs and the size of the training set
  reference_epochs: 0
  batch_size: 8
  learning_rate: 1.0e-4
  head_learning_rate: 2.0e-3
  embedding_factor: 1
  warmup: 0.1
  weight_decay: 0.01
  epsilon: 1.0e-8
  beta2: 0.999
  muon_factor: 0.0
  clip_norm: 1.0
  length: 128
  overlap: 0
  decoding: spans
  layer_decay: 1
  frozen_layers: 0
  kept_layers: 0
  averaged_epochs: 0
  pooling: first
  word_masking: 0.0
  label_smoothing: 0.0
  head_dropout: 0.0
  mask_self_arcs: false
  layer_mix: false
  relation_size: 96
  biaffine_dropout: 0.33
  context: 0
  auxiliary_ratio: 1.0
  segmenter_epochs: 0
  segmenter_size: 0

# Overrides of the section above for a kind of task. A key under an overlay's own `finetune` takes precedence.
finetune_by_kind:
  joint:
    epochs: 0
    reference_epochs: 30
    beta2: 0.99
    pooling: mean
    word_masking: 0.15
    label_smoothing: 0.1
    head_dropout: 0.3
    mask_self_arcs: true
    segmenter_epochs: 30

grid: {} # SETTING: [VALUE, ...]; every model tries each combination on dev

# A small tagger that learns from text annotated by a large one.
distill:
  size: small # small, medium or large
  max_words: 3000000 # of text that the teacher annotates
  epochs: 8 # over the model-labelled and gold sentences

# A source is a URL or a path, followed by ::MEMBER for a file in a tar or zip archive.
datasets:
  ctag_pos:
    title: CTAG POS 1.1
    licence: CC BY 4.0
    format: columns
    train: https://raw.githubusercontent.com/xavier-gz/SLI_Galician_Corpora/33d8bfad9a8d90f45d8b668f36cb0d79205a68b0/SLI_CTG_POS.1.1.tar.gz::SLI_CTG_POS.1.1/SLI_CTG_POS.1.1.train.tsv
    test: https://raw.githubusercontent.com/xavier-gz/SLI_Galician_Corpora/33d8bfad9a8d90f45d8b668f36cb0d79205a68b0/SLI_CTG_POS.1.1.tar.gz::SLI_CTG_POS.1.1/SLI_CTG_POS.1.1.test.tsv
    dev_lines: 150000
  ctag_ner:
    title: CTAG NER 1.0
    licence: CC BY 4.0
    format: columns
    train: https://raw.githubusercontent.com/xavier-gz/SLI_Galician_Corpora/33d8bfad9a8d90f45d8b668f36cb0d79205a68b0/SLI_NERC_Galician_Gold_CoNLL.1.0.tar.gz::SLI_NERC_Galician_Gold_CoNLL.1.0/SLI_NERC_Galician_Gold_CoNLL.1.0.train
    test: https://raw.githubusercontent.com/xavier-gz/SLI_Galician_Corpora/33d8bfad9a8d90f45d8b668f36cb0d79205a68b0/SLI_NERC_Galician_Gold_CoNLL.1.0.tar.gz::SLI_NERC_Galician_Gold_CoNLL.1.0/SLI_NERC_Galician_Gold_CoNLL.1.0.test
    dev_lines: 16800 # a tenth of the words
  ctg:
    title: UD Galician-CTG r2.6
    licence: CC BY-NC-SA 3.0
    format: conllu
    train: https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r2.6/gl_ctg-ud-train.conllu
    dev: https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r2.6/gl_ctg-ud-dev.conllu
    test: https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r2.6/gl_ctg-ud-test.conllu
  treegal:
    title: UD Galician-TreeGal r2.6
    licence: LGPL-LR
    format: conllu
    train: https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-TreeGal/r2.6/gl_treegal-ud-train.conllu
    test: https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-TreeGal/r2.6/gl_treegal-ud-test.conllu
    dev_share: 0.1

tasks:
  ctag_pos: {dataset: ctag_pos, kind: xpos, finetune: {epochs: 3, batch_size: 32}}
  ctag_ner: {dataset: ctag_ner, kind: ner, finetune: {epochs: 2, batch_size: 16, learning_rate: 5.0e-5, decoding: words}}
  ctg_upos: {dataset: ctg, kind: upos, finetune: {epochs: 4, batch_size: 16}}
  ctg_fpos: {dataset: ctg, kind: xpos, finetune: {epochs: 4, batch_size: 16}}
  ctg_parse: {dataset: ctg, kind: parse, finetune: {batch_size: 16}}
  treegal_upos: {dataset: treegal, kind: upos, finetune: {epochs: 4}}
  treegal_fpos: {dataset: treegal, kind: xpos, finetune: {epochs: 6}}
  treegal_parse: {dataset: treegal, kind: parse, finetune: {epochs: 12}}

significance:
  rounds: 10000
  seed: 1

# A column is [task, metric]. The paper's numbers go to versus_paper/, never into these tables.
tables:
  table1:
    title: "Table 1: tokenisation"
    sentence: Os nosos amigos dixéronnos que o camiño era este.
  table2:
    title: "Table 2: part of speech and named entities"
    columns:
      pos: [ctag_pos, accuracy]
      ner_p: [ctag_ner, precision]
      ner_r: [ctag_ner, recall]
      ner_f1: [ctag_ner, f1]
      ner_strict_f1: [ctag_ner, strict_f1]
    paper:
      mbert: {pos: 93.84, ner_p: 83.53, ner_r: 85.60, ner_f1: 84.55}
      small: {pos: 96.16, ner_p: 78.40, ner_r: 82.68, ner_f1: 80.48}
      base: {pos: 96.40, ner_p: 80.49, ner_r: 82.74, ner_f1: 81.60}
      base-2ph: {pos: 96.23, ner_p: 80.89, ner_r: 84.33, ner_f1: 82.57}
  table3:
    title: "Table 3: tagging and parsing, larger treebank"
    columns:
      upos: [ctg_upos, accuracy]
      fpos: [ctg_fpos, accuracy]
      las: [ctg_parse, las]
      uas: [ctg_parse, uas]
    paper:
      mbert: {upos: 95.41, fpos: 91.91, las: 76.48, uas: 80.80}
      small: {upos: 96.42, fpos: 94.56, las: 77.59, uas: 81.55}
      base: {upos: 96.56, fpos: 94.60, las: 78.14, uas: 81.88}
      base-2ph: {upos: 96.43, fpos: 94.50, las: 77.70, uas: 81.65}
  table4:
    title: "Table 4: tagging and parsing, smaller treebank"
    columns:
      upos: [treegal_upos, accuracy]
      fpos: [treegal_fpos, accuracy]
      las: [treegal_parse, las]
      uas: [treegal_parse, uas]
    paper:
      mbert: {upos: 94.27, fpos: 87.67, las: 71.54, uas: 77.67}
      small: {upos: 96.38, fpos: 92.05, las: 73.23, uas: 78.71}
      base: {upos: 96.61, fpos: 92.70, las: 75.26, uas: 80.27}
      base-2ph: {upos: 96.46, fpos: 92.69, las: 74.41, uas: 79.64}

# Dev perplexity, one panel per model.
figures:
  figure1: [base, base-2ph]
  figure2: [small]

# Changing the next three sections reruns nothing.
machine:
  device: auto
  precision: auto
  compile: auto
  tokens_per_pass: 0 # micro-batch size in tokens; 0 is automatic
  gpu_share: 0 # fraction of a GPU's memory for each small job; 0 is automatic
  save_minutes: 10 # checkpoint interval
  requeue: false # the workflow's SLURM jobs always requeue

cluster: # docs/cluster.md
  account: null
  partition: null
  gpu_partition: null
  constraint: null # sbatch's --constraint
  gpu_constraint: null # replaces it in jobs with a GPU
  gpu_model: null # such as a100
  gres: false # request GPUs with --gres=gpu:N instead of --gpus=N
  max_mem_mb: 64000 # each retry doubles a job's memory, up to this limit
  cuda: "12.9" # the newest version that the GPU nodes' driver supports, for --sdm conda

resources: # runtime in minutes; pre-training may use several GPUs
  light: {threads: 1, gpu: 0, mem_mb: 2000, runtime: 60}
  stream: {threads: 1, gpu: 0, mem_mb: 2000, runtime: 720} # one pass over the corpus
  corpus: {threads: 4, gpu: 0, mem_mb: 8000, runtime: 240}
  import_encoder: {threads: 1, gpu: 0, mem_mb: 6000, runtime: 60}
  pretrain: {threads: 8, gpu: 1, mem_mb: 16000, runtime: 1440}
  finetune: {threads: 8, gpu: 1, mem_mb: 8000, runtime: 240}
  predict: {threads: 8, gpu: 1, mem_mb: 4000, runtime: 30}

# SHA-256 by URL. A download with no entry has its checksum recorded but not verified.
checksums:
  https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r2.6/gl_ctg-ud-dev.conllu:
    cf6e1746520bca6453cfacb1833da58549b9a0f860591f6a476a5a5a15ee4691
  https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r2.6/gl_ctg-ud-test.conllu:
    e3bfc98e2e02856de43c56aaecb97dec477733a19c4d8ccc8c349a4f3deb9098
  https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-TreeGal/r2.6/gl_treegal-ud-test.conllu:
    b1de8a4a0dda17eccc0a2b9c0a71e2ffc533a678a48d19fc984e2c0a650a81b3
  https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-TreeGal/r2.6/gl_treegal-ud-train.conllu:
    ae50118605264d612923db334f77672b88d8e791796c8c1bd4b5a8e1fdbbdefc
  https://raw.githubusercontent.com/xavier-gz/SLI_Galician_Corpora/33d8bfad9a8d90f45d8b668f36cb0d79205a68b0/SLI_CTG_POS.1.1.tar.gz:
    146d1d96f083ecf1de9f56094d9e4f8b13065b3e04d243d7039578f0ab0db786
  https://raw.githubusercontent.com/xavier-gz/SLI_Galician_Corpora/33d8bfad9a8d90f45d8b668f36cb0d79205a68b0/SLI_NERC_Galician_Gold_CoNLL.1.0.tar.gz:
    eaeaadc38e8413d92be23e3f970938f39582587303229ce6ee0fd144eb89b2d8
