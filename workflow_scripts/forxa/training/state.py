"""The training loop's counters, and their keys in checkpoints and manifests."""

from dataclasses import dataclass, field
from typing import Any, Self


@dataclass
class TrainingState:
    step: int = 0
    best_step: int | None = None
    token_count: int = 0
    step_seconds: float = 0.0  # in optimizer steps alone
    elapsed_seconds: float = 0.0  # including evaluation and checkpointing
    history: list[dict[str, float]] = field(default_factory=list)  # one entry per evaluation

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            step=stored["step"],
            best_step=stored["best_step"],
            token_count=stored["tokens"],
            step_seconds=stored["seconds"],
            elapsed_seconds=stored["elapsed"],
            history=stored["history"],
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "best_step": self.best_step,
            "tokens": self.token_count,
            "seconds": self.step_seconds,
            "elapsed": self.elapsed_seconds,
            "history": self.history,
        }

    def record_evaluation(self, metrics: dict[str, float]) -> None:
        self.history.append({"step": self.step, "tokens": self.token_count, "seconds": self.step_seconds, **metrics})
