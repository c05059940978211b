# Text, scores and plots. Jobs import forxa from the checkout.
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.13
  - conllu >=6
  - fsspec >=2024.2
  - jinja2 >=3.1
  - langcodes >=3.5
  - markdown-it-py >=3
  - matplotlib-base >=3.9
  - numpy >=2
  - openpyxl >=3.1
  - pandas >=2.2
  - pyarrow >=17
  - pydantic >=2.9
  - pyyaml >=6
  - regex >=2024.4
  - requests >=2.32
  - scipy >=1.14
  - sentencepiece >=0.2
  - tokenizers >=0.22,<0.24
  - tqdm >=4.66
  - pip
  - pip:
      - huggingface_hub>=2.4
      - mwconstants>=0.1
      - mwparserfromhell>=0.7.2
      - py3langid>=0.4,<0.5
      - wikiextractor>=3.1.0
