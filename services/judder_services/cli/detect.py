"""The commands that work on files."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from judder.errors import InputError
from judder_services.cli.output import ALARM, BAD_INPUT, complain, print_table, say, training_bar
from judder_services.cli.reading import Reader, reads_recordings


@reads_recordings
def train(
    files: Annotated[list[Path] | None, typer.Argument(help="Healthy recordings.", show_default=False)] = None,
    *,
    out: Annotated[Path, typer.Option(help="The folder for the bundle.")],
    manifest: Annotated[Path | None, typer.Option(help="A CSV with path, and group, label, from_s, to_s.")] = None,
    detector: Annotated[str | None, typer.Option(help="A detector other than the default.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    epochs: Annotated[int, typer.Option(min=1, help="The most epochs, of 25 steps each.")] = 20,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    reader: Reader,
) -> None:
    """Learn a bundle from healthy recordings."""
    from judder.recordings import Entry, read_manifest

    if bool(files) == bool(manifest):
        raise InputError("give either recordings or --manifest")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out needs a folder")
    entries = read_manifest(manifest) if manifest else [Entry(path) for path in files or ()]
    if faulty := [entry for entry in entries if not entry.is_healthy]:
        say(f"note: {len(faulty)} recordings are not labelled healthy and are left out")
    recordings = [(entry, reader.open(entry.path)) for entry in entries if entry.is_healthy]
    if not recordings:
        raise InputError(f"{manifest}: no recording is labelled healthy")

    from judder_models.detection.catalogue import DEFAULT_DETECTOR
    from judder_models.training import trainer
    from judder_models.training.corpus import Material
    from judder_models.training.loop import Schedule

    materials = [Material.of(entry, recording) for entry, recording in recordings]
    schedule = Schedule(epochs=epochs, seed=seed, device=device)
    with training_bar() as progress:
        bundle = trainer.train(materials, detector=detector or DEFAULT_DETECTOR, schedule=schedule, progress=progress)
    bundle.save(out)
    for _, recording in recordings:
        reader.report(recording)
    card, profile = bundle.card, bundle.card.profile
    print(f"bundle {card.id} ({card.detector}) is in {out}")
    print(f"profile: {profile.rate_hz:g} Hz, axes {profile.axes}, windows of {profile.window_samples} samples")
    print(f"windows: {card.trained_on.training_windows} for training, {card.trained_on.held_out_windows} held out")


@reads_recordings
def score(
    files: Annotated[list[str], typer.Argument(help="Recordings.", show_default=False)],
    *,
    model: Annotated[Path, typer.Option(help="A bundle's folder.")],
    output: Annotated[
        Literal["table", "jsonl"], typer.Option("--format", help="A line for each file, or window.")
    ] = "table",
    reader: Reader,
) -> None:
    """Score recordings. Exits with 1 if an alarm was raised."""
    import msgspec

    from judder.messages.results import encode_lines
    from judder_models.bundle import Bundle
    from judder_services.settings import load_settings

    bundle, settings = Bundle.load(model), load_settings()

    import torch

    from judder_models.detection.scorer import Model, score_frames

    torch.set_num_threads(settings.threads)
    loaded, status, rows = Model(bundle), 0, []
    for path in files:
        verdicts: Counter[str] = Counter()
        opened = []
        try:
            recording = reader.open(path)
            for results, incidents in score_frames(recording, loaded):
                verdicts.update(result.verdict for result in results)
                opened += [incident for incident in incidents if incident.state == "open"]
                if output == "jsonl":
                    lines = [msgspec.structs.asdict(result) for result in results]
                    sys.stdout.buffer.write(encode_lines([recording.locate(line) for line in lines]))
            reader.report(recording)
            if not verdicts:
                raise InputError(f"{path}: not enough data for one window")
            rows.append((path, verdicts.total(), len(opened), ", ".join(f"{n} {v}" for v, n in verdicts.most_common())))
        except InputError as error:
            complain(error)
            status = BAD_INPUT
        status = max(status, ALARM if opened else 0)
    if output == "table" and rows:
        print_table(("recording", "windows", "incidents", "verdicts"), rows)
    raise typer.Exit(status)
