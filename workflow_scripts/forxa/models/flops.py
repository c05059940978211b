"""Parameter and FLOP estimates for a transformer encoder. Does not import torch."""

from typing import Any, NamedTuple


class EncoderShape(NamedTuple):
    layer_count: int
    hidden_size: int
    intermediate_size: int
    vocab_size: int
    feed_forward_matrix_count: int = 2  # 3 if it is gated

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "EncoderShape":
        """Read a Hugging Face config.json. BERT base's values stand in for keys that an architecture renames."""
        hidden_size = config.get("hidden_size", 768)
        intermediate_size = config.get("intermediate_size", 4 * hidden_size)
        matrix_count = 3 if config.get("model_type") == "modernbert" else 2
        return cls(
            config.get("num_hidden_layers", 12), hidden_size, intermediate_size, config["vocab_size"], matrix_count
        )

    def count_parameters(self) -> int:
        """Count the weight matrices and the word embeddings."""
        layer_size = 4 * self.hidden_size + self.feed_forward_matrix_count * self.intermediate_size
        return self.hidden_size * (self.layer_count * layer_size + self.vocab_size)

    def estimate_training_flops(
        self, sequence_length: float, output_fraction: float = 1.0, head_size: int = 0, frozen_layer_count: int = 0
    ) -> float:
        """Return the matrix-product FLOPs per token of a forward and a backward pass.

        After its attention, the last layer runs only on the `output_fraction` of positions that have a target, as
        does the head, of `head_size` outputs. A frozen layer has no backward pass, which is two thirds of its FLOPs.
        """
        attention = 3 * self.hidden_size + 2 * sequence_length
        output_projection = self.hidden_size  # of the attention
        feed_forward = output_projection + self.feed_forward_matrix_count * self.intermediate_size
        layers = self.layer_count * attention + (self.layer_count - 1 + output_fraction) * feed_forward
        frozen_fraction = min(frozen_layer_count / self.layer_count, 1)
        return self.hidden_size * ((6 - 4 * frozen_fraction) * layers + 6 * output_fraction * head_size)
