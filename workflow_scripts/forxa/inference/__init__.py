"""Loading, quantizing and running a fine-tuned model."""
