"""The commands that learn from files: train, classifier and evaluate.

Each checks what it can before it imports torch, which takes seconds.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder.errors import InputError
from judder_services.cli.destinations import BundleFolder, FiguresFolder
from judder_services.cli.options import Device, Epochs, Files, Format, Manifest, Search, Seed, WindowSamples, numbers
from judder_services.cli.output import print_rows
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.terminal import printable, say, training_bar

if TYPE_CHECKING:
    from judder_models.bundle import Card
    from judder_models.measures.zones import Zones


@reads_recordings
def train(
    files: Files = None,
    *,
    out: BundleFolder,
    manifest: Manifest = None,
    detector: Annotated[str | None, typer.Option(help="A detector other than the default.")] = None,
    parent: Annotated[Path | None, typer.Option("--from", help="Keep this bundle's network; learn a baseline.")] = None,
    sensitivity: Annotated[
        float | None, typer.Option(min=0.2, max=5, help="Divides every margin; 1 by default.")
    ] = None,
    zones: Annotated[str | None, typer.Option(help="mm/s at which zones B, C and D begin, as 2.8,4.5,7.1.")] = None,
    pause: Annotated[float, typer.Option(min=0.05, max=60, help="For cycles: seconds of standby that end one.")] = 0.5,
    search: Search = 0,
    seed: Seed = 0,
    epochs: Epochs = 20,
    device: Device = "auto",
    reader: Reader,
) -> None:
    """Learn a bundle from healthy recordings."""
    from judder_models.bundle import Bundle

    sources = reader.healthy_sources(reader.entries(files, manifest))
    parent_bundle = Bundle.load(parent) if parent else None
    zones_mm_s = _parse_zones(zones) if zones else None

    from judder_models.networks.optimisation import Schedule
    from judder_models.training import trainer

    with training_bar() as progress:
        bundle = trainer.train(
            sources,
            detector=detector,
            sensitivity=sensitivity,
            parent=parent_bundle,
            zones_mm_s=zones_mm_s,
            pause_s=pause,
            schedule=Schedule(epochs=epochs, seed=seed, device=device, search_trials=search),
            progress=progress,
        )
    bundle.save(out)
    reader.print_notes()
    print(f"bundle {bundle.card.id} ({bundle.card.detector}) is in {out}")
    _print_card(bundle.card)


def _parse_zones(text: str) -> "Zones":
    zone_b_mm_s, zone_c_mm_s, zone_d_mm_s = numbers(text, 3, "--zones")
    return zone_b_mm_s, zone_c_mm_s, zone_d_mm_s


def _print_card(card: "Card") -> None:
    """Print what a new bundle was trained on, and its warnings."""
    profile = card.profile
    windows = "a window for each cycle" if profile.cycle else f"windows of {profile.window_samples} samples"
    print(f"profile: {profile.rate_hz:g} Hz, axes {profile.axes}, {windows}")

    options = ", ".join(f"{name} {value}" for name, value in card.architecture.options.items())
    if options:
        print(f"network: {options}")

    trained_on = card.trained_on
    print(f"windows: {trained_on.training_windows} for training, {trained_on.held_out_windows} held out")
    ranges = ", ".join(f"{name} {low:.4g} to {high:.4g}" for name, (low, high) in trained_on.conditions.items())
    print(f"conditions covered: {ranges or 'one; there is no throttle, rpm or clear shaft line'}")
    if trained_on.trial:
        print(f"at sensitivity {card.sensitivity:g}: {trained_on.trial}")
    for warning in trained_on.warnings:
        say(printable(f"warning: {warning}"))


@reads_recordings
def classifier(
    *,
    manifest: Annotated[Path, typer.Option(help="A CSV with path and label, and from_s, to_s.")],
    model: Annotated[Path, typer.Option(help="The bundle to give it to.")],
    out: BundleFolder,
    loading: Annotated[str, typer.Option(help="selective, parallel, or one axis.")] = "selective",
    window: WindowSamples = 4096,
    seed: Seed = 0,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the training windows.")] = 30,
    device: Device = "auto",
    reader: Reader,
) -> None:
    """Teach a bundle to name the fault on its incidents, from labelled recordings."""
    from judder_models.bundle import Bundle
    from judder_models.diagnosis.examples import check_loading, gather_examples

    bundle = Bundle.load(model)
    check_loading(loading, bundle.card.profile.axes)
    recordings = [(entry, reader.open(entry.path)) for entry in reader.entries(None, manifest)]
    examples = gather_examples(recordings, bundle.card.profile, window)
    reader.print_notes()

    from judder_models.diagnosis.classifier import attach
    from judder_models.networks.optimisation import Schedule

    schedule = Schedule(epochs=epochs, seed=seed, device=device)
    with training_bar() as progress:
        taught = attach(bundle, examples, loading, schedule, progress)
    taught.save(out)
    print(printable(f"bundle {taught.card.id} is in {out}; it knows {', '.join(examples.labels)}"))


@reads_recordings
def evaluate(
    *,
    manifest: Annotated[Path, typer.Option(help="A CSV with path and label, and group, from_s, to_s.")],
    training: Annotated[
        Path | None, typer.Option("--train", help="A manifest to train on, in place of a split.")
    ] = None,
    detector: Annotated[list[str] | None, typer.Option(help="A detector to train. May be repeated.")] = None,
    model: Annotated[
        list[Path] | None, typer.Option(help="A bundle to test, in place of training. May be repeated.")
    ] = None,
    out: FiguresFolder = None,
    output: Format = "table",
    seed: Seed = 0,
    epochs: Epochs = 20,
    device: Device = "auto",
    reader: Reader,
) -> None:
    """Compare detectors on labelled recordings, beside a plain RMS limit."""
    from judder_models.bundle import Bundle
    from judder_models.research.evaluation.protocol import plan_split, read_labelled

    entries = read_labelled(manifest)
    if model and (training or detector):
        raise InputError("--model is tested as it is, so it takes no --train or --detector")
    recordings = {entry.path: reader.open(entry.path) for entry in entries}

    from judder_models.networks.optimisation import Schedule
    from judder_models.research.evaluation.contenders import contenders_of
    from judder_models.research.evaluation.figures import compare
    from judder_models.research.evaluation.training import train_contenders

    if model:
        contenders = contenders_of({str(path): Bundle.load(path) for path in model})
        outcomes = compare(contenders, entries, recordings)
    else:
        split = plan_split(entries, training)
        sources = reader.healthy_sources(split.training)
        schedule = Schedule(epochs=epochs, seed=seed, device=device)
        with training_bar() as progress:
            contenders = train_contenders(detector or ["default"], sources, schedule, progress)
        outcomes = compare(contenders, split.test, recordings)
    reader.print_notes()

    if out:
        from judder_models.research.evaluation.report import save_report

        save_report(outcomes, out)
    print_rows([outcome.figures() for outcome in outcomes], output)
