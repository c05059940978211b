"""Write the loss curves of the finished study in recipe.yaml, and print each system's time to the same dev loss.

Each time is a run's token count divided by that system's benchmarked throughput on that model.
The baselines use the curve of the randomly initialized run, since their weight updates equal forxa's.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from forxa.files import read_json
from forxa.report.writers import write_tsv
from forxa.storage.model_directory import read_manifest
from forxa.study.overlays import read_study
from forxa.study.study import Study
from harness import BASELINES, run_benchmark
from workloads import PretrainingWorkload, Schedule

SCHEDULE = Schedule(warmup_steps=5, round_count=3, steps_per_round=10)


def read_loss_curves(study: Study) -> pd.DataFrame:
    """Return one row per evaluation of each pre-trained model."""
    rows = []
    for model in study.selection.list_pretrained_models():
        record = read_manifest(Path(study.paths.get_encoder_directory(model)))["pretraining"]
        settings = record["settings"]
        metadata = {"size": f"{settings['layers']} x {settings['width']}", "model": model, "start": settings["start"]}
        for evaluation in record["history"]:
            rows.append(metadata | {key: evaluation[key] for key in ("tokens", "seconds", "dev_loss")})
    return pd.DataFrame(rows).round({"seconds": 1, "dev_loss": 3})


def plot_loss_curves(curves: pd.DataFrame, caption: str, output_path: Path) -> None:
    curves_by_size = curves.groupby("size")
    figure = Figure(figsize=(5 * len(curves_by_size), 4), layout="constrained")
    [axes_row] = figure.subplots(1, len(curves_by_size), squeeze=False, sharey=True)
    for axes, (size, size_curves) in zip(axes_row, curves_by_size, strict=True):
        for (model, initialization), curve in size_curves.groupby(["model", "start"]):
            line_style = "-" if initialization == "local" else "--"
            axes.plot(curve["tokens"] / 1e6, curve["dev_loss"], line_style, label=model)
        axes.set(title=size, xlabel="Million tokens", ylabel="Dev loss")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    figure.supxlabel(caption, fontsize="small", parse_math=False, wrap=True)
    figure.savefig(output_path, dpi=100)


def measure_throughputs(study: Study, model: str, systems: list[str]) -> dict[str, float]:
    workload = PretrainingWorkload(
        model,
        Path(study.paths.get_tokenizer_directory(model)),
        Path(study.paths.get_token_array_path(model, "train")),
        study.config.resolve_pretrain_settings(model),
        SCHEDULE,
    )
    results = run_benchmark(workload, systems, study.config.machine)
    return {system: result.throughput for system, result in results.items()}


def print_time_to_target(study: Study, size: str, curves: pd.DataFrame, baselines: list[str]) -> None:
    """The target is the lowest dev loss of a randomly initialized run in `curves`, which have one model size."""
    target = curves[curves["start"] == "random"].nsmallest(1, "dev_loss").iloc[0]
    print(f"{size}: {target['model']} reaches {target['dev_loss']:.2f} in {target['tokens']:,} tokens")
    fast_points = curves[(curves["start"] == "local") & (curves["dev_loss"] <= target["dev_loss"])]
    if fast_points.empty:
        return
    fast = fast_points.nsmallest(1, "tokens").iloc[0]
    fast_seconds = fast["tokens"] / measure_throughputs(study, fast["model"], ["forxa"])["forxa"]
    print(f"  {fast['model']} reaches {fast['dev_loss']:.2f} in {fast['tokens']:,} tokens, {fast_seconds:.0f} s")
    for system, throughput in measure_throughputs(study, target["model"], ["forxa", *baselines]).items():
        seconds = target["tokens"] / throughput
        speedup = seconds / fast_seconds
        print(f"  random init, {system:9}{throughput:8,.0f} tokens/s{seconds:7.0f} s  ratio {speedup:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, nargs="+", help="the study's configuration overlays")
    parser.add_argument("--systems", nargs="+", choices=BASELINES, default=BASELINES)
    args = parser.parse_args()
    study = read_study(args.study)
    results_directory, curves = Path(study.paths.root), read_loss_curves(study)
    write_tsv(curves, results_directory / "curves.tsv")
    # Not from the overlays, since the run may have overridden corpus.dump with --config.
    dump = read_json(results_directory / "corpus/statistics.json")["dump"]
    plot_loss_curves(curves, f"Corpus: {dump}", results_directory / "curves.png")
    for size, size_curves in curves.groupby("size"):
        print_time_to_target(study, size, size_curves, args.systems)


if __name__ == "__main__":
    main()
