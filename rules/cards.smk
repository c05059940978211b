# Model cards.
from forxa.study.card_plan import build_card_plans, list_card_inputs


rule model_cards:
    """Rewrite each model's README.md with its licence and test scores. A card is not part of a model's hash."""
    input:
        lambda wildcards: list_card_inputs(build_card_plans(study)),
    output:
        paths.cards_path,
    log:
        f"{ROOT}/logs/model_cards.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    threads: settings.resources.light.threads
    resources:
        **build_resources(settings, settings.resources.light),
    params:
        plan=lambda wildcards: json.dumps(build_card_plans(study)),
        source_hash=hash_module_sources("report.model_cards"),
    shell:
        "printf %s {params.plan:q} | python -m forxa.job study-cards --plan /dev/stdin"
        " --out {output:q} 2>&1 | tee {log:q}"
