"""The base of torch models that label the words of a sentence."""

from collections import Counter
from collections.abc import Sequence

from forxa.formats.sentence import Sentence
from forxa.settings import FinetuneSettings
from forxa.tasks.base import TaskModel, TrainingSet
from forxa.tasks.prediction.base import TaskModelConfig
from forxa.tasks.registry import TASK_SPECS

MAX_FREQUENT_FORMS, MIN_FORM_COUNT = 1000, 5  # an entity tagger stores these, for `is_trained_on_whole_token`


class SentenceTagger(TaskModel):
    @classmethod
    def prepare_training_set(
        cls, task: str, train: Sequence[Sentence], dev: Sequence[Sentence], settings: FinetuneSettings
    ) -> TrainingSet:
        training_set = super().prepare_training_set(task, train, dev, settings)
        if (codec := TASK_SPECS[task].label_codec) and codec.has_spans:
            counts = Counter(form.lower() for sentence in train for form in sentence.get_column("form"))
            frequent = (form for form, count in counts.most_common(MAX_FREQUENT_FORMS) if count >= MIN_FORM_COUNT)
            training_set.config["frequent_forms"] = sorted(frequent)
        return training_set

    @staticmethod
    def build_window_config(settings: FinetuneSettings) -> TaskModelConfig:
        return {"overlap": settings.overlap, "pooling": settings.pooling}
