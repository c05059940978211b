"""Fine-tuning and the selection of its hyperparameters."""
