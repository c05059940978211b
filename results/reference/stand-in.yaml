# The reference run's overrides of the laptop study: stand-ins for Wikipedia and for CTG-UD r2.6.
# README.md, beside this file, has the command.
results: results/laptop

corpus:
  licence: CC BY 4.0

study:
  compare_with_paper: true # although CTG's release is not the paper's
  data: >-
    reduced encoders, pre-trained on a stand-in corpus: 17.8M words of Galician parliament speeches
    (ParlaMint-ES-GA), not Wikipedia

datasets:
  ctg:
    title: UD Galician-CTG r1.4 (UD v1 labels, not the paper's release)
    licence: CC BY-NC-SA 3.0
    train: https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r1.4/gl-ud-train.conllu
    dev: https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r1.4/gl-ud-dev.conllu
    test: https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r1.4/gl-ud-test.conllu

checksums:
  https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r1.4/gl-ud-dev.conllu:
    49c46c599634bc6b01507c68c3a2580b569dda71fbc74461796e38fdd9d7f55a
  https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r1.4/gl-ud-test.conllu:
    4b2c995990f660046a8bfa113b0ae8e9fd0f5b0a340c14a502a58f5dfccc8d07
  https://raw.githubusercontent.com/UniversalDependencies/UD_Galician-CTG/r1.4/gl-ud-train.conllu:
    42552f62186078f7f3cb45e2e7b59a1be27894012a035d71226b4f50a0eadc90
