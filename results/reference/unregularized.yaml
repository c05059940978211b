# Trains the joint model with the general `finetune` settings: no added regularization, and no segmenter.
finetune_by_kind:
  joint:
    epochs: 10
    reference_epochs: 0
    beta2: 0.999
    pooling: first
    word_masking: 0
    label_smoothing: 0
    head_dropout: 0
    mask_self_arcs: false
    segmenter_epochs: 0
