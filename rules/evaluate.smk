# Evaluation: scores, significance tests, tree-encoding ceilings and train/test overlap.


rule score:
    """Score one tagger's predictions."""
    input:
        gold=lambda wildcards: paths.get_task_split_path(wildcards.task, "test"),
        predicted=lambda wildcards: paths.get_prediction_path(**wildcards),
    output:
        paths.score_pattern,
    log:
        f"{ROOT}/logs/score/{{model}}/{{task}}/{{mode}}seed{{seed}}.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        scoring=lambda wildcards: settings.get_task_dataset(wildcards.task).build_scoring_flags(),
        mode=get_mode_param("--raw", "--if-possible"),
        source_hash=hash_module_sources("evaluate.scoring"),
    shell:
        "python -m forxa.job score {input.gold:q} {input.predicted:q} {params.scoring:q} {params.mode}"
        " --out {output:q} 2>&1 | tee {log:q}"


rule compare:
    """Run the significance test of one model against the baseline, over all seeds."""
    input:
        gold=lambda wildcards: paths.get_task_split_path(wildcards.task, "test"),
        predictions=lambda wildcards: paths.list_paired_prediction_paths(**wildcards),
    output:
        paths.comparison_pattern,
    log:
        f"{ROOT}/logs/compare/{{model}}/{{mode}}{{task}}.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        settings=settings.significance.to_flags(),
        scoring=lambda wildcards: settings.get_task_dataset(wildcards.task).build_scoring_flags(),
        mode=get_mode_param("--raw", "--if-possible"),
        source_hash=hash_module_sources("evaluate.significance", "evaluate.scoring"),
    shell:
        "python -m forxa.job compare {input.gold:q} {input.predictions:q} {params.settings:q} {params.scoring:q}"
        " {params.mode} --out {output:q} 2>&1 | tee {log:q}"


rule ceiling:
    """Score the gold trees after an encode/decode round trip: the upper bound for that tree encoding."""
    input:
        gold=lambda wildcards: paths.get_task_split_path(wildcards.task, "test"),
    output:
        paths.ceiling_pattern,
    log:
        f"{ROOT}/logs/ceiling/{{task}}.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        encoding=lambda wildcards: settings.get_task_spec(wildcards.task).tree_encoding,
        source_hash=hash_module_sources("tasks.label_codecs", "formats.reader"),
    shell:
        "python -m forxa.job trees {input.gold:q} --encoding {params.encoding} --scores {output:q} 2>&1 | tee {log:q}"


rule overlap:
    """Count the test sentences that occur in train, dev or the pre-training corpus."""
    input:
        test=lambda wildcards: inputs.get_split_path(wildcards.dataset, "test"),
        train=lambda wildcards: inputs.get_split_path(wildcards.dataset, "train"),
        dev=lambda wildcards: inputs.get_split_path(wildcards.dataset, "dev"),
        corpus=rules.split_corpus.output.train if selection.list_pretrained_models() else [],
    output:
        paths.overlap_pattern,
    log:
        f"{ROOT}/logs/overlap/{{dataset}}.log",
    conda:
        "../envs/light.yaml"
    threads: settings.resources.stream.threads
    resources:
        **build_resources(settings, settings.resources.stream),
    params:
        corpus=get_input_flags_param("--corpus", "corpus"),
        source_hash=hash_module_sources("evaluate.overlap"),
    shell:
        "python -m forxa.job overlap {input.test:q} --train {input.train:q} --dev {input.dev:q} {params.corpus:q}"
        " --out {output:q} 2>&1 | tee {log:q}"
