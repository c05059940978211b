# Input data: downloads, archive extraction, dataset preparation, dev splits and the demo's synthetic data.


rule download:
    """Download one URL. The directory sources/ has the layout of a mirror."""
    output:
        file=f"{ROOT}/sources/{{source}}",
        record=f"{ROOT}/provenance/{{source}}.json",
    log:
        f"{ROOT}/logs/download/{{source}}.log",
    wildcard_constraints:
        source=get_wildcard_regex(path for path, url in inputs.urls.items() if not url.endswith("/")),
    priority: 1  # so that every dataset can be validated before pre-training starts
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        url=lambda wildcards: inputs.urls[wildcards.source],
        checksum=lambda wildcards: settings.checksums.get(inputs.urls[wildcards.source], ""),
        client_flags=get_untracked_param([f"--mirror={settings.mirror or ''}", f"--contact={settings.contact or ''}"]),
        if_published=lambda wildcards, resources: (
            ["--if-published"] if inputs.urls[wildcards.source] in inputs.optional_sources else []
        ),
    shell:
        "python -m forxa.job download {params.url:q} --sha256={params.checksum:q} {params.client_flags:q}"
        " {params.if_published} --out {output.file:q} --record {output.record:q} 2>&1 | tee {log:q}"


use rule download as download_parts with:
    output:
        file=directory(f"{ROOT}/sources/{{source}}"),
        record=f"{ROOT}/provenance/{{source}}.json",
    wildcard_constraints:
        source=get_wildcard_regex(path for path, url in inputs.urls.items() if url.endswith("/")),
    localrule: True


rule unpack:
    """Extract one member of an archive."""
    input:
        lambda wildcards: inputs.get_source_path(inputs.archive_members[wildcards.member][0]),
    output:
        f"{ROOT}/unpacked/{{member}}",
    log:
        f"{ROOT}/logs/unpack/{{member}}.log",
    wildcard_constraints:
        member=get_wildcard_regex(inputs.archive_members),
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        member=lambda wildcards: inputs.archive_members[wildcards.member][1],
    shell:
        "python -m forxa.job unpack --out {output:q} -- {input:q} {params.member:q} 2>&1 | tee {log:q}"


rule prepare:
    """Concatenate, transcode and filter the files of one split."""
    input:
        lambda wildcards: inputs.list_source_paths(
            settings.datasets[wildcards.dataset].get_split_sources(wildcards.split)
        ),
    output:
        inputs.prepared_pattern,
    log:
        f"{ROOT}/logs/prepare/{{dataset}}/{{split}}.{{suffix}}.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        **get_version_params("prepare"),
        settings=lambda wildcards: settings.datasets[wildcards.dataset].build_prepare_flags(),
    shell:
        "python -m forxa.job prepare {input:q} {params.settings:q} --out {output:q} 2>&1 | tee {log:q}"


rule hold_out:
    """Split a dev set from the end of a training set, unless a published dev set exists."""
    input:
        train=lambda wildcards: inputs.get_prepared_path(wildcards.dataset, "train"),
        published_dev=lambda wildcards: inputs.list_source_paths(settings.datasets[wildcards.dataset].dev),
    output:
        train=inputs.held_out_pattern.replace("{split}", "train"),
        dev=inputs.held_out_pattern.replace("{split}", "dev"),
    log:
        f"{ROOT}/logs/hold_out/{{dataset}}.{{suffix}}.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        **get_version_params("hold-out"),
        size=lambda wildcards: settings.datasets[wildcards.dataset].build_dev_size_flag(),
        published_dev=get_input_flags_param("--unless", "published_dev"),
    shell:
        "python -m forxa.job hold-out {input.train:q} {params.size:q} {params.published_dev:q}"
        " --train {output.train:q} --dev {output.dev:q} 2>&1 | tee {log:q}"


if settings.generate:
    from forxa.demo.datasets import FILES

    rule generate:
        """Generate a dump and labelled datasets in a synthetic language."""
        output:
            [str(Path(settings.generate, name)) for name in FILES],
        log:
            f"{ROOT}/logs/generate.log",
        localrule: True
        conda:
            "../envs/light.yaml"
        threads: settings.resources.light.threads
        resources:
            **build_resources(settings, settings.resources.light),
        params:
            **get_version_params("generate"),
            output_directory=lambda wildcards, output: Path(output[0]).parent,
        shell:
            "python -m forxa.job generate --out {params.output_directory:q} 2>&1 | tee {log:q}"
