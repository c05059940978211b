# Fine-tuning and prediction, for each model, task and seed.


rule trial:
    """Evaluate one hyperparameter grid point on dev, with the first seed. The weights are discarded."""
    input:
        encoder=lambda wildcards: paths.get_initial_model_directory(wildcards.model, settings.study.seeds[0]),
        train=lambda wildcards: paths.get_task_split_path(wildcards.task, "train"),
        dev=lambda wildcards: paths.get_task_split_path(wildcards.task, "dev"),
        auxiliary=lambda wildcards: paths.list_auxiliary_paths(wildcards.model, wildcards.task),
    output:
        paths.trial_pattern,
    log:
        f"{ROOT}/logs/trial/{{model}}/{{task}}/point{{point}}.log",
    conda:
        "../envs/torch.yaml"
    threads: get_shared_threads(settings.resources.finetune, is_training=True)
    resources:
        **get_shared_resources(settings.resources.finetune, is_training=True),
    params:
        **get_finetune_params(),
        seed=settings.study.seeds[0],
    shell:
        "trap : INT TERM; python -m forxa.job finetune --encoder {input.encoder:q} --task {params.kind}"
        " --seed {params.seed} --train {input.train:q} --dev {input.dev:q} {params.auxiliary:q} {params.settings:q}"
        " {params.runtime_flags:q} --trial --out {output:q} 2>&1 | (trap '' INT TERM; tee {log:q})"


rule finetune:
    """Fine-tune the encoder and a task head, keeping the epoch with the best dev score."""
    input:
        encoder=lambda wildcards: paths.get_initial_model_directory(wildcards.model, wildcards.seed),
        train=lambda wildcards: paths.get_task_split_path(wildcards.task, "train"),
        dev=lambda wildcards: paths.get_task_split_path(wildcards.task, "dev"),
        auxiliary=lambda wildcards: paths.list_auxiliary_paths(wildcards.model, wildcards.task),
        trials=lambda wildcards: paths.list_trial_paths(wildcards.model, wildcards.task),
    output:
        directory(paths.tagger_pattern),
    log:
        f"{ROOT}/logs/finetune/{{model}}/{{task}}/seed{{seed}}.log",
    wildcard_constraints:
        model=get_wildcard_regex(name for name, model in settings.models.items() if not model.distill),
    conda:
        "../envs/torch.yaml"
    threads: get_shared_threads(settings.resources.finetune, is_training=True)
    resources:
        **get_shared_resources(settings.resources.finetune, is_training=True),
    params:
        **get_finetune_params(),
        run_metadata=get_tagger_metadata_flags,
        trials=get_input_flags_param("--among", "trials"),
    shell:
        "trap : INT TERM; python -m forxa.job finetune --encoder {input.encoder:q} --task {params.kind}"
        " --seed {wildcards.seed} --train {input.train:q} --dev {input.dev:q} {params.auxiliary:q} {params.settings:q}"
        " {params.trials:q} {params.runtime_flags:q} {params.run_metadata:q}"
        " --out {output:q} 2>&1 | (trap '' INT TERM; tee {log:q})"


rule predict:
    """Predict on the gold words or the raw text of the test set. The latter is empty without a segmenter."""
    input:
        tagger=lambda wildcards: paths.get_tagger_directory(wildcards.model, wildcards.task, wildcards.seed),
        gold=lambda wildcards: paths.get_task_split_path(wildcards.task, "test"),
        # Raw text comes second, since a SLURM group would otherwise request a GPU for each of the two jobs.
        previous=lambda wildcards: (
            paths.get_prediction_path(wildcards.model, wildcards.task, wildcards.seed) if wildcards.mode else []
        ),
    output:
        paths.prediction_pattern,
    log:
        f"{ROOT}/logs/predict/{{model}}/{{task}}/{{mode}}seed{{seed}}.{{suffix}}.log",
    conda:
        "../envs/torch.yaml"
    threads: get_shared_threads(settings.resources.predict, is_training=False)
    resources:
        **get_shared_resources(settings.resources.predict, is_training=False),
    params:
        **get_version_params("tag"),
        mode=get_mode_param("--format=raw", "--if-possible"),
        runtime_flags=get_runtime_flags,
    shell:
        "python -m forxa.job tag {input.tagger:q} {input.gold:q} --blank {params.mode} {params.runtime_flags:q}"
        " --out {output:q} 2>&1 | tee {log:q}"
