# Tables, figures and the HTML report.


rule score_table:
    """Write a table of means and standard deviations, and one of tests against the baseline."""
    input:
        lambda wildcards: list_table_inputs(build_table_plan(study, wildcards.table)),
    output:
        tsv=report(f"{ROOT}/tables/{{table}}.tsv", category="Tables", labels={"table": "{table}", "form": "TSV"}),
        markdown=f"{ROOT}/tables/{{table}}.md",
        latex=report(f"{ROOT}/tables/{{table}}.tex", category="Tables", labels={"table": "{table}", "form": "LaTeX"}),
        latex_tests=f"{ROOT}/tables/{{table}}.tests.tex",
    log:
        f"{ROOT}/logs/tables/{{table}}.log",
    wildcard_constraints:
        table=get_wildcard_regex(name for name, table in selection.tables.items() if table.columns),
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        plan=lambda wildcards: json.dumps(build_table_plan(study, wildcards.table)),
        source_hash=hash_module_sources("report.tables"),
    shell:
        "python -m forxa.job table --plan {params.plan:q} --out {output.tsv:q} 2>&1 | tee {log:q}"


rule tokenization_table:
    """Write a table of each model's tokenization of one sentence."""
    input:
        [paths.get_tokenizer_directory(model) for model in selection.models],
    output:
        tsv=report(f"{ROOT}/tables/{{table}}.tsv", category="Tables", labels={"table": "{table}", "form": "TSV"}),
        markdown=f"{ROOT}/tables/{{table}}.md",
        latex=report(f"{ROOT}/tables/{{table}}.tex", category="Tables", labels={"table": "{table}", "form": "LaTeX"}),
    log:
        f"{ROOT}/logs/tables/{{table}}.log",
    wildcard_constraints:
        table=get_wildcard_regex(name for name, table in selection.tables.items() if table.sentence),
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        models=selection.models,
        sentence=lambda wildcards: selection.tables[wildcards.table].sentence,
        title=lambda wildcards: selection.tables[wildcards.table].title,
        data=lambda wildcards: study.describe_data(),
        source_hash=hash_module_sources("report.tokenization"),
    shell:
        "python -m forxa.job tokenization-table --models {params.models:q} --tokenizers {input:q}"
        " --sentence={params.sentence:q} --title={params.title:q} --data={params.data:q}"
        " --out {output.tsv:q} 2>&1 | tee {log:q}"


rule versus_paper:
    """Compare a score table with the published numbers."""
    input:
        rules.score_table.output.tsv,
    output:
        f"{ROOT}/versus_paper/{{table}}.tsv",
    log:
        f"{ROOT}/logs/versus_paper/{{table}}.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        paper=lambda wildcards: json.dumps(selection.tables[wildcards.table].paper),
        source_hash=hash_module_sources("report.tables"),
    shell:
        "python -m forxa.job versus-paper {input:q} --paper {params.paper:q} --out {output:q} 2>&1 | tee {log:q}"


rule figure:
    """Plot dev perplexity during pre-training."""
    input:
        lambda wildcards: expand(paths.encoder_pattern, model=selection.list_figure_models(wildcards.figure)),
    output:
        png=report(f"{ROOT}/figures/{{figure}}.png", category="Figures", labels={"figure": "{figure}"}),
        pdf=f"{ROOT}/figures/{{figure}}.pdf",
        points=f"{ROOT}/figures/{{figure}}.tsv",
    log:
        f"{ROOT}/logs/figures/{{figure}}.log",
    wildcard_constraints:
        figure=get_wildcard_regex(filter(selection.list_figure_models, settings.figures)),
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        data=lambda wildcards: study.describe_data(),
        source_hash=hash_module_sources("report.figures"),
    shell:
        "python -m forxa.job figure {input:q} --data={params.data:q} --out {output.png:q} 2>&1 | tee {log:q}"


rule overview:
    """Write the single-page HTML report. `snakemake --report` adds each job's runtime and command."""
    input:
        lambda wildcards: list_report_inputs(build_report_plan(study)),
    output:
        report(paths.report_path, category="Overview", labels={"page": "the whole study"}),
    log:
        f"{ROOT}/logs/report.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        plan=lambda wildcards: json.dumps(build_report_plan(study)),
        source_hash=hash_module_sources("report.html_report"),
    shell:
        "printf %s {params.plan:q} | python -m forxa.job report --plan /dev/stdin --out {output:q} 2>&1 | tee {log:q}"
