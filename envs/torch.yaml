# Training and prediction. Jobs import forxa from the checkout.
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.13
  - conllu >=6
  - ml_dtypes <0.7
  - numpy >=2
  - onnx >=1.17
  - onnxruntime >=1.20
  - openpyxl >=3.1
  - protobuf
  - pyarrow >=17
  - pydantic >=2.9
  - pytorch >=2.11
  - pyyaml >=6
  - regex >=2024.4
  - safetensors >=0.5
  - scipy >=1.14
  - sentencepiece >=0.2
  - tensorboard >=2.18
  - tokenizers >=0.22,<0.24
  - tqdm >=4.66
  - transformers >=5.17,<6
