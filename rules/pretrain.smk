# Encoders: pre-training, trimming, and import from Hugging Face or a directory.


rule pretrain:
    """Pre-train a masked language model. The shell traps SIGINT and SIGTERM, so that training can save a checkpoint."""
    input:
        vocabulary=lambda wildcards: paths.get_tokenizer_directory(wildcards.model),
        train=lambda wildcards: paths.get_token_array_path(wildcards.model, "train"),
        dev=lambda wildcards: paths.get_token_array_path(wildcards.model, "dev"),
        init=lambda wildcards: paths.list_init_directories(wildcards.model),
    output:
        directory(paths.encoder_pattern),
    log:
        f"{ROOT}/logs/pretrain/{{model}}.log",
    wildcard_constraints:
        model=get_wildcard_regex(settings.list_pretrainable_models()),
    conda:
        "../envs/torch.yaml"
    threads: settings.resources.pretrain.threads
    resources:
        **build_resources(settings, settings.resources.pretrain),
    params:
        **get_settings_params(lambda wildcards: settings.resolve_pretrain_settings(wildcards.model)),
        **get_version_params("pretrain"),
        init=get_input_flags_param("--init", "init"),
        gpu_count=lambda wildcards, resources: get_gpu_count(resources),
        runtime_flags=get_runtime_flags,
        run_metadata=lambda wildcards, resources: study.build_run_metadata(wildcards.model).to_flags(),
    shell:
        "trap : INT TERM; python -m forxa.job pretrain --vocab {input.vocabulary:q} --train {input.train:q}"
        " --dev {input.dev:q} {params.init:q} {params.settings:q} {params.runtime_flags:q} --processes {params.gpu_count}"
        " {params.run_metadata:q} --out {output:q} 2>&1 | (trap '' INT TERM; tee {log:q})"


rule trim:
    """Remove from an encoder the subwords that the train split does not use."""
    input:
        encoder=lambda wildcards: paths.get_encoder_directory(settings.models[wildcards.owner].init),
        articles=rules.split_corpus.output.train,
    output:
        directory(paths.trimmed_pattern),
    log:
        f"{ROOT}/logs/trim/{{owner}}.log",
    conda:
        "../envs/torch.yaml"
    threads: settings.resources.corpus.threads
    resources:
        **build_resources(settings, settings.resources.corpus),
    params:
        **get_version_params("trim"),
    shell:
        "RAYON_NUM_THREADS={threads} python -m forxa.job trim {input.encoder:q} --text {input.articles:q}"
        " --out {output:q} 2>&1 | tee {log:q}"


rule import_encoder:
    """Import an encoder once, so that fine-tuning needs neither the network nor transformers."""
    input:
        lambda wildcards: paths.list_local_encoder_files(wildcards.model),
    output:
        directory(paths.encoder_pattern),
    log:
        f"{ROOT}/logs/import_encoder/{{model}}.log",
    wildcard_constraints:
        model=get_wildcard_regex(name for name, model in settings.models.items() if model.encoder),
    localrule: True
    conda:
        "../envs/torch.yaml"
    threads: settings.resources.import_encoder.threads
    resources:
        **build_resources(settings, settings.resources.import_encoder),
    params:
        **get_version_params("import-encoder"),
        encoder=lambda wildcards: os.path.expanduser(settings.models[wildcards.model].encoder),
    shell:
        "python -m forxa.job import-encoder --out {output:q} -- {params.encoder:q} 2>&1 | tee {log:q}"
