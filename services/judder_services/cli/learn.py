"""The commands that learn from files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder.errors import InputError
from judder_services.cli.options import Device, Epochs, Files, Format, Manifest, Search, Seed, WindowSamples, numbers
from judder_services.cli.output import print_rows
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.terminal import printable, say, training_bar

if TYPE_CHECKING:
    from judder_models.bundle import Card


@reads_recordings
def train(
    files: Files = None,
    *,
    out: Annotated[Path, typer.Option(help="The folder for the bundle.")],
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

    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out needs a folder")
    materials, donor = reader.healthy(reader.entries(files, manifest)), Bundle.load(parent) if parent else None
    limits = numbers(zones, 3, "--zones") if zones else None

    from judder_models.networks.optimisation import Schedule
    from judder_models.training import trainer

    with training_bar() as progress:
        bundle = trainer.train(
            materials,
            detector=detector,
            sensitivity=sensitivity,
            parent=donor,
            zones_mm_s=(limits[0], limits[1], limits[2]) if limits else None,
            pause_s=pause,
            schedule=Schedule(epochs=epochs, seed=seed, device=device, trials=search),
            progress=progress,
        )
    bundle.save(out)
    reader.report()
    print(f"bundle {bundle.card.id} ({bundle.card.detector}) is in {out}")
    describe(bundle.card)


@reads_recordings
def classifier(
    *,
    manifest: Annotated[Path, typer.Option(help="A CSV with path and label, and from_s, to_s.")],
    model: Annotated[Path, typer.Option(help="The bundle to give it to.")],
    out: Annotated[Path, typer.Option(help="The folder for the new bundle.")],
    loading: Annotated[str, typer.Option(help="selective, parallel, or one axis.")] = "selective",
    window: WindowSamples = 4096,
    seed: Seed = 0,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the training windows.")] = 30,
    device: Device = "auto",
    reader: Reader,
) -> None:
    """Teach a bundle to name the fault on its incidents, from labelled recordings."""
    from judder_models.bundle import Bundle
    from judder_models.diagnosis.examples import gather, loadings

    bundle = Bundle.load(model)
    if loading not in loadings(bundle.card.profile.axes):
        raise InputError(f"--loading must be one of {', '.join(loadings(bundle.card.profile.axes))}")
    examples = gather([(e, reader.open(e.path)) for e in reader.entries(None, manifest)], bundle.card.profile, window)
    reader.report()

    from judder_models.diagnosis.classifier import attach
    from judder_models.networks.optimisation import Schedule

    with training_bar() as progress:
        taught = attach(bundle, examples, loading, Schedule(epochs=epochs, seed=seed, device=device), progress)
    taught.save(out)
    print(printable(f"bundle {taught.card.id} is in {out}; it knows {', '.join(examples.labels)}"))


def describe(card: "Card") -> None:
    profile, trained = card.profile, card.trained_on
    windows = "a window for each cycle" if profile.cycle else f"windows of {profile.window_samples} samples"
    print(f"profile: {profile.rate_hz:g} Hz, axes {profile.axes}, {windows}")
    if card.architecture.options:
        print(f"network: {', '.join(f'{name} {value}' for name, value in card.architecture.options.items())}")
    print(f"windows: {trained.training_windows} for training, {trained.held_out_windows} held out")
    covered = (f"{name} {low:.4g} to {high:.4g}" for name, (low, high) in trained.conditions.items())
    print(f"conditions covered: {', '.join(covered) or 'one; there is no throttle, rpm or clear shaft line'}")
    if trained.trial:
        print(f"at sensitivity {card.sensitivity:g}: {trained.trial}")
    for warning in trained.warnings:
        say(printable(f"warning: {warning}"))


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
    out: Annotated[Path | None, typer.Option(help="A folder for figures.json and plots.")] = None,
    output: Format = "table",
    seed: Seed = 0,
    epochs: Epochs = 20,
    device: Device = "auto",
    reader: Reader,
) -> None:
    """Compare detectors on labelled recordings, beside a plain RMS limit."""
    import msgspec

    from judder.recordings import read_manifest
    from judder_models.bundle import Bundle

    tested = read_manifest(manifest)
    if unlabelled := [entry for entry in tested if not entry.label]:
        raise InputError(f"{manifest}: {unlabelled[0].path.name} has no label; write healthy, or the fault's name")
    if model and (training or detector):
        raise InputError("--model is tested as it is, so it takes no --train or --detector")
    recordings = {entry.path: reader.open(entry.path) for entry in tested}

    from judder_models.networks.optimisation import Schedule
    from judder_models.research.evaluation import protocol
    from judder_models.research.evaluation.figures import compare

    if model:
        contenders = protocol.contenders_of({str(path): Bundle.load(path) for path in model})
    else:
        trained, tested = (read_manifest(training), tested) if training else protocol.split(tested)
        protocol.check_apart([entry for entry in trained if entry.is_healthy], tested)
        materials, schedule = reader.healthy(trained), Schedule(epochs=epochs, seed=seed, device=device)
        with training_bar() as progress:
            contenders = protocol.train_contenders(detector or ["default"], materials, schedule, progress)
    outcomes = compare(contenders, tested, recordings.__getitem__)
    figures = [outcome.figures() for outcome in outcomes]
    reader.report()
    if out:
        from judder_models.research.evaluation.plots import save_plots

        out.mkdir(parents=True, exist_ok=True)
        (out / "figures.json").write_bytes(msgspec.json.format(msgspec.json.encode(figures)))
        save_plots(outcomes, out)
    print_rows(figures, output)
