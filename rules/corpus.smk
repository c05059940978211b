# Corpus preparation: the train/dev split, vocabularies and token arrays.


rule split_corpus:
    """Split each source: its first `train_share` of articles go to train, and the rest to dev."""
    input:
        corpus.list_filtered_paths(),
    output:
        train=corpus.list_shard_paths(),
        dev=f"{ROOT}/corpus/dev.jsonl",
    log:
        f"{ROOT}/logs/split_corpus.log",
    conda:
        "../envs/light.yaml"
    threads: settings.resources.stream.threads
    resources:
        **build_resources(settings, settings.resources.stream),
    params:
        **get_version_params("split"),
        **get_optional_param("tracked_deduplicate", settings.corpus.deduplicate),
        train_share=settings.corpus.train_share,
        shards=lambda wildcards, output: [f"--train={path}" for path in output.train],
        deduplicate=get_untracked_param(["--deduplicate"] if settings.corpus.deduplicate else []),
    shell:
        "python -m forxa.job split {input:q} --train-share {params.train_share}"
        " {params.deduplicate} {params.shards:q} --dev {output.dev:q} 2>&1 | tee {log:q}"


rule vocabulary:
    """Train the vocabulary on the train split only."""
    input:
        rules.split_corpus.output.train,
    output:
        directory(f"{ROOT}/vocabulary"),
    log:
        f"{ROOT}/logs/vocabulary.log",
    conda:
        "../envs/light.yaml"
    threads: settings.resources.corpus.threads
    resources:
        **build_resources(settings, settings.resources.corpus),
    params:
        **get_version_params("vocab"),
        **get_optional_param("tracked_settings", settings.vocabulary.dump_non_defaults()),
        size=settings.corpus.vocabulary_size,
        settings=get_untracked_param(settings.vocabulary.to_flags()),
    shell:
        "RAYON_NUM_THREADS={threads} python -m forxa.job vocab {input:q} --size {params.size} {params.settings:q}"
        " --out {output:q} 2>&1 | tee {log:q}"


use rule vocabulary as named_vocabulary with:
    output:
        directory(f"{ROOT}/vocabularies/{{owner}}"),
    log:
        f"{ROOT}/logs/vocabularies/{{owner}}.log",
    params:
        **get_settings_params(lambda wildcards: settings.resolve_vocabulary_settings(wildcards.owner)),
        **get_version_params("vocab"),
        size=settings.corpus.vocabulary_size,


rule tokenize:
    """Tokenize dev or one train shard. All models with this vocabulary share the token array."""
    input:
        articles=f"{ROOT}/corpus/{{shard}}.jsonl",
        vocabulary=rules.vocabulary.output,
    output:
        tokens=f"{ROOT}/corpus/{{shard}}.npy",
        statistics=f"{ROOT}/corpus/{{shard}}.statistics.json",
    log:
        f"{ROOT}/logs/tokenize/{{shard}}.log",
    conda:
        "../envs/light.yaml"
    threads: settings.resources.stream.threads
    resources:
        **build_resources(settings, settings.resources.stream),
    params:
        **get_version_params("tokenize"),
    shell:
        "python -m forxa.job tokenize {input.articles:q} --vocab {input.vocabulary:q}"
        " --out {output.tokens:q} --statistics {output.statistics:q} 2>&1 | tee {log:q}"


use rule tokenize as tokenize_for_encoder with:
    input:
        articles=f"{ROOT}/corpus/{{shard}}.jsonl",
        vocabulary=lambda wildcards: paths.get_vocabulary_directory(wildcards.owner),
    output:
        tokens=f"{ROOT}/corpus/{{owner}}/{{shard}}.npy",
        statistics=f"{ROOT}/corpus/{{owner}}/{{shard}}.statistics.json",
    log:
        f"{ROOT}/logs/tokenize/{{owner}}/{{shard}}.log",


if settings.corpus.shards > 1:

    rule join:
        """Concatenate the token arrays of the train shards."""
        input:
            expand(rules.tokenize.output.tokens, shard=corpus.list_shard_names()),
        output:
            f"{ROOT}/corpus/train.npy",
        log:
            f"{ROOT}/logs/join.log",
        conda:
            "../envs/light.yaml"
        threads: settings.resources.stream.threads
        resources:
            **build_resources(settings, settings.resources.stream),
        shell:
            "python -m forxa.job join {input:q} --out {output:q} 2>&1 | tee {log:q}"

    use rule join as join_for_encoder with:
        input:
            expand(rules.tokenize_for_encoder.output.tokens, shard=corpus.list_shard_names(), allow_missing=True),
        output:
            f"{ROOT}/corpus/{{owner}}/train.npy",
        log:
            f"{ROOT}/logs/join/{{owner}}.log",
