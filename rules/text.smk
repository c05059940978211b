# Pre-training text: each source as articles, and the filters over all of them.


rule extract:
    """Extract plain-text articles from the Wikipedia dump."""
    input:
        inputs.list_source_paths(settings.corpus.dump),
    output:
        articles=corpus.dump_articles_path,
        statistics=corpus.dump_statistics_path,
    log:
        f"{ROOT}/logs/extract.log",
    conda:
        "../envs/light.yaml"
    threads: settings.resources.corpus.threads
    resources:
        **build_resources(settings, settings.resources.corpus),
    params:
        **get_version_params("extract"),
    shell:
        "python -m forxa.job extract {input:q} --processes {threads}"
        " --out {output.articles:q} --statistics {output.statistics:q} 2>&1 | tee {log:q}"


rule import_text:
    """Convert one text source to articles."""
    input:
        lambda wildcards: corpus.list_text_files(wildcards.text),
    output:
        articles=corpus.text_pattern,
        statistics=corpus.text_statistics_pattern,
    log:
        f"{ROOT}/logs/import_text/{{text}}.log",
    wildcard_constraints:
        text=get_wildcard_regex(corpus.list_text_names(is_on_hub=False)),
    conda:
        "../envs/light.yaml"
    threads: settings.resources.stream.threads
    resources:
        **build_resources(settings, settings.resources.stream),
    params:
        **get_version_params("import-text"),
        settings=lambda wildcards: corpus.texts[wildcards.text].build_import_flags(),
        source=lambda wildcards, resources: corpus.get_text_argument(wildcards.text),
    shell:
        "python -m forxa.job import-text {params.settings:q} --out {output.articles:q} --statistics {output.statistics:q}"
        " -- {params.source:q} 2>&1 | tee {log:q}"


use rule import_text as import_hub_text with:
    wildcard_constraints:
        text=get_wildcard_regex(corpus.list_text_names(is_on_hub=True)),
    localrule: True  # it downloads, and compute nodes may have no network


if settings.corpus.filters.list_enabled_filters():

    rule filter_scan:
        """Identify the languages and compute the hashes of one shard of all the articles."""
        input:
            corpus.list_article_paths(),
        output:
            corpus.scan_pattern,
        log:
            f"{ROOT}/logs/filter_scan/{{number}}.log",
        wildcard_constraints:
            number=r"\d+",
        conda:
            "../envs/light.yaml"
        threads: settings.resources.stream.threads
        resources:
            **build_resources(settings, settings.resources.stream),
        params:
            **get_filter_params(),
            shard_count=settings.corpus.shards,
        shell:
            "python -m forxa.job filter-scan {input:q} --language {params.language} {params.settings:q}"
            " --shard {wildcards.number} --shards {params.shard_count} --out {output:q} 2>&1 | tee {log:q}"

    rule filter:
        """Remove other languages, near-duplicates and boilerplate. With one shard, it also does the scan."""
        input:
            articles=corpus.list_article_paths(),
            scans=corpus.list_scan_paths(),
        output:
            articles=corpus.list_filtered_paths(),
            statistics=corpus.filter_statistics_path,
        log:
            f"{ROOT}/logs/filter.log",
        conda:
            "../envs/light.yaml"
        threads: settings.resources.stream.threads
        resources:
            **build_resources(settings, settings.resources.stream),
        params:
            **get_filter_params(),
            scans=get_input_flags_param("--scan", "scans"),
            articles=lambda wildcards, output: [f"--out={path}" for path in output.articles],
        shell:
            "python -m forxa.job filter {input.articles:q} --language {params.language} {params.settings:q} {params.scans:q}"
            " --processes {threads} {params.articles:q} --statistics {output.statistics:q} 2>&1 | tee {log:q}"
