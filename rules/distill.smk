# Distillation: a teacher annotates the corpus, and a small student learns from that and from the gold data.


rule annotate:
    """Label one shard of a sample of the corpus, without the sentences of any dev or test set of the study."""
    input:
        teacher=lambda wildcards: paths.get_teacher_directory(wildcards.model, wildcards.task),
        segmenter=lambda wildcards: paths.list_segmenter_directories(wildcards.model, wildcards.task),
        articles=corpus.list_filtered_paths(),
        excluded=lambda wildcards: list_evaluation_paths(study, wildcards.task),
    output:
        paths.annotation_pattern,
    log:
        f"{ROOT}/logs/annotate/{{model}}/{{task}}/{{words}}/shard{{number}}.log",
    wildcard_constraints:
        words=r"\d+",
        number=r"\d+",
    conda:
        "../envs/torch.yaml"
    threads: get_shared_threads(settings.resources.finetune, is_training=False)
    resources:
        **get_shared_resources(settings.resources.finetune, is_training=False),
    params:
        **get_version_params("annotate"),
        shard_count=settings.corpus.shards,
        segmenter=get_input_flags_param("--segmenter", "segmenter"),
        runtime_flags=get_runtime_flags,
    shell:
        "python -m forxa.job annotate {input.teacher:q} {params.segmenter:q} --text {input.articles:q}"
        " --exclude {input.excluded:q} --max-words {wildcards.words} --shard {wildcards.number}"
        " --shards {params.shard_count} {params.runtime_flags:q} --out {output:q} 2>&1 | tee {log:q}"


rule distill:
    """Train a student on the teacher's annotation and the gold data, keeping the epoch with the best dev score."""
    input:
        teacher=lambda wildcards: paths.get_teacher_directory(settings.models[wildcards.model].distill, wildcards.task),
        annotations=lambda wildcards: paths.list_annotation_paths(wildcards.model, wildcards.task),
        train=lambda wildcards: paths.get_task_split_path(wildcards.task, "train"),
        dev=lambda wildcards: paths.get_task_split_path(wildcards.task, "dev"),
    output:
        directory(paths.tagger_pattern),
    log:
        f"{ROOT}/logs/distill/{{model}}/{{task}}/seed{{seed}}.log",
    wildcard_constraints:
        model=get_wildcard_regex(name for name, model in settings.models.items() if model.distill),
    conda:
        "../envs/torch.yaml"
    threads: get_shared_threads(settings.resources.finetune, is_training=True)
    resources:
        **get_shared_resources(settings.resources.finetune, is_training=True),
    params:
        **get_settings_params(lambda wildcards: settings.resolve_distill_settings(wildcards.model)),
        **get_version_params("distill"),
        runtime_flags=get_runtime_flags,
        run_metadata=get_tagger_metadata_flags,
    shell:
        "trap : INT TERM; python -m forxa.job distill {input.teacher:q} --annotations {input.annotations:q}"
        " --seed {wildcards.seed} --train {input.train:q} --dev {input.dev:q} {params.settings:q}"
        " {params.runtime_flags:q} {params.run_metadata:q} --out {output:q} 2>&1 | (trap '' INT TERM; tee {log:q})"
