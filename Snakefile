# forxa: from a Wikipedia dump to a BERT, taggers, parsers and tables with significance tests.
# config.yaml holds the defaults, and --configfile overrides them.
from pathlib import Path

from snakemake.utils import min_version

min_version("9.20")


include: "rules/common.smk"
include: "rules/sources.smk"
include: "rules/text.smk"
include: "rules/corpus.smk"
include: "rules/pretrain.smk"
include: "rules/finetune.smk"
include: "rules/distill.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"
include: "rules/cards.smk"


onstart:
    hooks.start_execution()


rule all:
    default_target: True
    input:
        list_default_targets(study),


rule data:
    """Download and prepare only the datasets, so that forxa plan can validate them."""
    input:
        list_dataset_paths(study),
