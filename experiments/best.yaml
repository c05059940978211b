# The most accurate settings, not the paper's protocol: the joint model, and span decoding for entities.
study:
  models: [mbert, xlmr, xlmr-large]
  tasks: [ctag_pos, ctag_ner, ctg_joint, treegal_joint]
  tables: [table2, table3, table4, raw]
  figures: []
  compare_with_paper: false
  data: multilingual encoders, with joint heads on the treebanks

models:
  xlmr:
    encoder: FacebookAI/xlm-roberta-base
  xlmr-large:
    encoder: FacebookAI/xlm-roberta-large
    finetune: {kept_layers: 18, frozen_layers: 6} # 58% of the full encoder's FLOPs
  # These use extra labelled data; add one to study.models.
  xlmr-bosque: {init_from: [xlmr, bosque_joint]}
  xlmr-large-bosque: {init_from: [xlmr-large, bosque_joint]}
  xlmr-large-auxiliary:
    encoder: FacebookAI/xlm-roberta-large
    finetune: {kept_layers: 18, frozen_layers: 6}
    auxiliary: {treegal_joint: [bosque]}

datasets:
  treegal: {dev_share: 0.02} # weight averaging selects no epoch, so dev only monitors training; a grid needs more
  bosque:
    title: UD Portuguese-Bosque r2.14
    licence: CC BY-SA 4.0
    format: conllu
    train: https://raw.githubusercontent.com/UniversalDependencies/UD_Portuguese-Bosque/r2.14/pt_bosque-ud-train.conllu
    dev: https://raw.githubusercontent.com/UniversalDependencies/UD_Portuguese-Bosque/r2.14/pt_bosque-ud-dev.conllu
    test: https://raw.githubusercontent.com/UniversalDependencies/UD_Portuguese-Bosque/r2.14/pt_bosque-ud-test.conllu

tasks:
  bosque_joint: {dataset: bosque, kind: joint, finetune: {epochs: 1}}
  ctag_pos: {finetune: {epochs: 1, pooling: mean}}
  ctag_ner:
    finetune: {epochs: 1, batch_size: 8, learning_rate: 7.0e-5, decoding: spans}
    grid: {epochs: [1, 4], context: [0, 64]}
  ctg_joint: {dataset: ctg, kind: joint, finetune: {batch_size: 16}}
  treegal_joint: {dataset: treegal, kind: joint, finetune: {averaged_epochs: 3}}

tables:
  table3:
    columns:
      upos: [ctg_joint, upos]
      fpos: [ctg_joint, xpos]
      las: [ctg_joint, las]
      uas: [ctg_joint, uas]
  table4:
    columns:
      upos: [treegal_joint, upos]
      fpos: [treegal_joint, xpos]
      las: [treegal_joint, las]
      uas: [treegal_joint, uas]
      feats: [treegal_joint, feats]
      lemma: [treegal_joint, lemma]
  raw:
    title: From running text, smaller treebank
    columns:
      sentences: [treegal_joint, sentences]
      words: [treegal_joint, words]
      upos: [treegal_joint, raw_upos]
      las: [treegal_joint, raw_las]
