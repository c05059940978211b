# BETO and the GLUES benchmark (Cañete et al. 2020), at full size. docs/beto.md explains it.
language: es

study:
  models: [mbert, beto-uncased, beto-cased]
  tasks: [xnli, pawsx, conll, ud_pos, mldoc, ud_parse, mlqa, tar_xquad, tar_mlqa]
  tables: [glues, answering, parsing]
  figures: [cased, uncased]

corpus:
  dump: https://dumps.wikimedia.org/eswiki/latest/eswiki-latest-pages-articles-multistream.xml.bz2
  texts: [] # the Spanish side of OPUS, which the paper adds to reach 3 billion words; list your files here
  shards: 16
  train_share: 0.999
  vocabulary_size: 32000

vocabulary: {algorithm: bpe, placeholders: 1000, sample_mb: 2000}
vocabularies:
  uncased: {lowercase: true}

pretrain: {whole_words: true, masks: 10}

models:
  beto-cased-128:
    pretrain: &short {batch_size: 2048, length: 128, steps: 900000, warmup: 0.0111111} # 10,000 warm-up steps
  beto-cased:
    init: beto-cased-128
    pretrain: &long {batch_size: 256, length: 512, steps: 1100000, warmup: 0.0090909, seed: 2}
  beto-uncased-128: {vocabulary: uncased, pretrain: *short}
  beto-uncased: {init: beto-uncased-128, pretrain: *long}
  released-cased: {encoder: dccuchile/bert-base-spanish-wwm-cased}
  released-uncased: {encoder: dccuchile/bert-base-spanish-wwm-uncased}

finetune: {batch_size: 16, learning_rate: 3.0e-5, epochs: 3, head_learning_rate: 0, overlap: 64, decoding: words}
finetune_by_kind: # the paper's protocol has none of the joint model's default regularization, and no segmenter
  joint:
    {reference_epochs: 0, beta2: 0.999, pooling: first, word_masking: 0, label_smoothing: 0, head_dropout: 0,
     mask_self_arcs: false, segmenter_epochs: 0}
grid:
  batch_size: [16, 32]
  learning_rate: [5.0e-5, 3.0e-5, 2.0e-5]
  epochs: [2, 3, 4]

datasets:
  xnli:
    title: XNLI
    licence: CC BY-NC 4.0
    format: records
    train: https://dl.fbaipublicfiles.com/XNLI/XNLI-MT-1.0.zip::XNLI-MT-1.0/multinli/multinli.train.es.tsv
    dev: https://dl.fbaipublicfiles.com/XNLI/XNLI-1.0.zip::XNLI-1.0/xnli.dev.tsv
    test: https://dl.fbaipublicfiles.com/XNLI/XNLI-1.0.zip::XNLI-1.0/xnli.test.tsv
    keep: {language: es}
    rename: {contradictory: contradiction}
  pawsx:
    title: PAWS-X
    licence: free use, with credit to Google
    format: records
    train: https://huggingface.co/datasets/google-research-datasets/paws-x/resolve/4cd8187c404bda33cb1f62b49b001115862acf37/es/train-00000-of-00001.parquet
    dev: https://huggingface.co/datasets/google-research-datasets/paws-x/resolve/4cd8187c404bda33cb1f62b49b001115862acf37/es/validation-00000-of-00001.parquet
    test: https://huggingface.co/datasets/google-research-datasets/paws-x/resolve/4cd8187c404bda33cb1f62b49b001115862acf37/es/test-00000-of-00001.parquet
    drop: [NS]
  conll:
    title: CoNLL-2002
    licence: research only
    format: columns
    train: https://raw.githubusercontent.com/teropa/nlp/master/resources/corpora/conll2002/esp.train
    dev: https://raw.githubusercontent.com/teropa/nlp/master/resources/corpora/conll2002/esp.testa
    test: https://raw.githubusercontent.com/teropa/nlp/master/resources/corpora/conll2002/esp.testb
  ud_pos:
    title: UD Spanish AnCora and GSD r1.4
    licence: GPL 3 and CC BY-NC-SA 3.0
    format: conllu
    train:
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-AnCora/r1.4/es_ancora-ud-train.conllu
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-GSD/r1.4/es-ud-train.conllu
    dev:
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-AnCora/r1.4/es_ancora-ud-dev.conllu
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-GSD/r1.4/es-ud-dev.conllu
    test:
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-AnCora/r1.4/es_ancora-ud-test.conllu
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-GSD/r1.4/es-ud-test.conllu
  mldoc:
    title: MLDoc
    licence: by agreement with NIST
    format: records
    optional: it is built from Reuters RCV2, which needs an agreement with NIST
    train: mldoc/spanish.train.10000
    dev: mldoc/spanish.dev
    test: mldoc/spanish.test
  ud_parse:
    title: UD Spanish AnCora and GSD r2.2
    licence: GPL 3 and CC BY-NC-SA 3.0
    format: conllu
    train:
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-AnCora/r2.2/es_ancora-ud-train.conllu
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-GSD/r2.2/es_gsd-ud-train.conllu
    dev:
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-AnCora/r2.2/es_ancora-ud-dev.conllu
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-GSD/r2.2/es_gsd-ud-dev.conllu
    test:
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-AnCora/r2.2/es_ancora-ud-test.conllu
      - https://raw.githubusercontent.com/UniversalDependencies/UD_Spanish-GSD/r2.2/es_gsd-ud-test.conllu
  mlqa: &mlqa
    title: MLQA
    licence: CC BY-SA 3.0
    format: squad
    train: https://dl.fbaipublicfiles.com/MLQA/mlqa-translate-train.tar.gz::mlqa-translate-train/es_squad-translate-train-train-v1.1.json
    dev: https://dl.fbaipublicfiles.com/MLQA/MLQA_V1.zip::MLQA_V1/dev/dev-context-es-question-es.json
    test: https://dl.fbaipublicfiles.com/MLQA/MLQA_V1.zip::MLQA_V1/test/test-context-es-question-es.json
    articles: [un, una, unos, unas, el, la, los, las]
  # TAR's own dev set contains XQuAD's questions, so hyperparameters are selected on MLQA's.
  tar_mlqa: &tar
    <<: *mlqa
    title: TAR to MLQA
    licence: CC BY 4.0
    train: https://raw.githubusercontent.com/ccasimiro88/TranslateAlignRetrieve/master/SQuAD-es-v1.1/train-v1.1-es.json
  tar_xquad:
    <<: *tar
    title: TAR to XQuAD
    test: https://raw.githubusercontent.com/deepmind/xquad/master/xquad.es.json

tasks:
  xnli: {dataset: xnli, kind: classify}
  pawsx: {dataset: pawsx, kind: classify}
  conll: {dataset: conll, kind: ner}
  ud_pos: {dataset: ud_pos, kind: upos}
  mldoc: {dataset: mldoc, kind: classify}
  ud_parse: {dataset: ud_parse, kind: joint, finetune: {head_learning_rate: 2.0e-3}}
  mlqa: {dataset: mlqa, kind: qa}
  tar_mlqa: {dataset: tar_mlqa, kind: qa}
  tar_xquad: {dataset: tar_xquad, kind: qa, trained_as: tar_mlqa}

# The paper's mBERT row quotes the best scores from other papers.
tables:
  glues:
    title: "Table 1: classification and tagging"
    saved_as: table1
    columns:
      xnli: [xnli, accuracy]
      pawsx: [pawsx, accuracy]
      ner: [conll, f1]
      pos: [ud_pos, accuracy]
      mldoc: [mldoc, accuracy]
    paper:
      mbert: {xnli: 78.50, pawsx: 89.00, ner: 87.38, pos: 97.10, mldoc: 95.70}
      beto-uncased: &uncased {xnli: 80.15, pawsx: 89.55, ner: 82.67, pos: 98.44, mldoc: 96.12}
      beto-cased: &cased {xnli: 82.01, pawsx: 89.05, ner: 88.43, pos: 98.97, mldoc: 95.60}
      released-uncased: *uncased
      released-cased: *cased
  answering:
    title: "Table 2: question answering, by training set and test set"
    saved_as: table2
    columns:
      mlqa_f1: [mlqa, f1]
      mlqa_em: [mlqa, exact_match]
      tar_xquad_f1: [tar_xquad, f1]
      tar_xquad_em: [tar_xquad, exact_match]
      tar_mlqa_f1: [tar_mlqa, f1]
      tar_mlqa_em: [tar_mlqa, exact_match]
    paper:
      mbert:
        {mlqa_f1: 53.90, mlqa_em: 37.40, tar_xquad_f1: 77.60, tar_xquad_em: 61.80, tar_mlqa_f1: 68.10, tar_mlqa_em: 48.30}
      beto-uncased: &uncased_answers
        {mlqa_f1: 67.85, mlqa_em: 46.03, tar_xquad_f1: 77.52, tar_xquad_em: 55.46, tar_mlqa_f1: 68.04, tar_mlqa_em: 45.00}
      beto-cased: &cased_answers
        {mlqa_f1: 68.01, mlqa_em: 45.88, tar_xquad_f1: 77.56, tar_xquad_em: 57.06, tar_mlqa_f1: 69.15, tar_mlqa_em: 45.63}
      released-uncased: *uncased_answers
      released-cased: *cased_answers
  parsing:
    title: Dependency parsing
    columns:
      uas: [ud_parse, uas]
      las: [ud_parse, las]

figures:
  cased: [beto-cased-128, beto-cased]
  uncased: [beto-uncased-128, beto-uncased]

resources:
  corpus: {threads: 8, mem_mb: 16000, runtime: 720}

checksums:
  https://dl.fbaipublicfiles.com/XNLI/XNLI-1.0.zip:
    4ba1d5e1afdb7161f0f23c66dc787802ccfa8a25a3ddd3b165a35e50df346ab1
  https://dl.fbaipublicfiles.com/XNLI/XNLI-MT-1.0.zip:
    f732517ba2fb1d550e9f3c2aabaef6017c91ee2dcec90e878f138764d224db05
  https://dl.fbaipublicfiles.com/MLQA/MLQA_V1.zip:
    246e8089933d13007fe80684d5c5c0713d6834cf8b3b4a0ec7c66f0a0d2baac8
  https://dl.fbaipublicfiles.com/MLQA/mlqa-translate-train.tar.gz:
    e510277b0bc3c0639f53839aba8591aebfe803b8b84c5c2ef0513768b86b7cf9
  https://raw.githubusercontent.com/ccasimiro88/TranslateAlignRetrieve/master/SQuAD-es-v1.1/train-v1.1-es.json:
    196cfa14b6ba7d903f02e6edc20485bb959b72c965b6a2d6883b8ffd74dc2c3b
  https://raw.githubusercontent.com/deepmind/xquad/master/xquad.es.json:
    dcbae93ec3a9f4b9e78fd834a171d6f96c1a875e10e15b7530b7e4ef4971e37e
  https://raw.githubusercontent.com/teropa/nlp/master/resources/corpora/conll2002/esp.train:
    a20d95cab7d88a19a86f8c1ad6329325c99fbd9529ed978cbd7e31d4b01b4008
  https://raw.githubusercontent.com/teropa/nlp/master/resources/corpora/conll2002/esp.testa:
    85c17793b77881c53d19017d9d0f1e6fb98b7ddcab54a5f24b05ed1793103c87
  https://raw.githubusercontent.com/teropa/nlp/master/resources/corpora/conll2002/esp.testb:
    1f8f7a392c6d4979a5592a5794eed43d7869b46da6851bbcde99714149f1d016
