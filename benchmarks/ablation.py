"""What each part of the default detector adds: `python benchmarks/ablation.py TASKS`.

TASKS holds TASK/FOLD/train.csv and test.csv. Three simulated tasks cover faults that the recordings lack.
"""

import timing  # noqa: F401  # isort: skip

import sys
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from judder_models.detection.default.indicators import Indicator
from msgspec.structs import replace

from judder.recordings import Entry, Recording, read_manifest
from judder.simulation import Damage, Rotor
from judder_models.bundle import Bundle
from judder_models.evaluation.contenders import from_bundle
from judder_models.evaluation.figures import compare
from judder_models.networks.autoencoder import Autoencoder
from judder_models.networks.building import load_network
from judder_models.training.corpus import Material
from judder_models.training.trainer import train


def recorded(fold):
    materials = [Material.of(entry, Recording(entry.path)) for entry in read_manifest(fold / "train.csv")]
    spans = read_manifest(fold / "test.csv")
    return materials, spans, {span.path: list(Recording(span.path)) for span in spans}


def simulated(rate_hz, damage=None, knock_ms2=0):
    def run(seed, damage=None, knock_ms2=0):
        rotor = Rotor(seed=seed, rate_hz=rate_hz)
        rotor.damage = damage
        frame = rotor.run(60, 60)
        frame.samples[:, ::400] += knock_ms2
        return [frame]

    frames = {Path("healthy"): run(2), Path("faulty"): run(3, damage, knock_ms2)}
    return [Material("healthy", run(1).copy)], [Entry(path, label=path.name, from_s=2) for path in frames], frames


def without(bundle, indicator):
    margins = bundle.baseline["margins"].copy()
    margins[:, indicator] = 1e6
    return Bundle.seal(replace(bundle.card), bundle.weights, bundle.baseline | {"margins": margins})


def untrained(bundle, materials, silent):
    torch.manual_seed(0)
    network = Autoencoder(len(bundle.card.profile.axes))
    network.mean_image.copy_(load_network(bundle).mean_image)
    if silent:  # the residual is then the scalogram's own band means
        torch.nn.init.zeros_(network.deconvolutions[-1].weight)
    weights = safetensors.torch.save(network.state_dict())
    return train(materials, parent=Bundle.seal(replace(bundle.card), weights, bundle.baseline))


def by_novelty(bundle):
    run = from_bundle(bundle)
    return lambda frames: [
        replace(r, score=r.novelty, verdict="fault" if (r.novelty or 0) > 1 else "normal") for r in run(frames)
    ]


def measure(materials, spans, frames):
    bundle = train(materials)
    contenders = {"score: everything": from_bundle(bundle)}
    contenders |= {f"score: no {i.name.lower().replace('_', ' ')}": from_bundle(without(bundle, i)) for i in Indicator}
    contenders["novelty: trained network"] = by_novelty(bundle)
    contenders["novelty: random network"] = by_novelty(untrained(bundle, materials, silent=False))
    contenders["novelty: no network"] = by_novelty(untrained(bundle, materials, silent=True))
    contenders["novelty: mean error only"] = by_novelty(train(materials, detector="cnn-bigru-ssm-ae", parent=bundle))
    rows = {}
    for outcome in compare(contenders, spans, frames.get):
        figures, healthy = outcome.figures(), ~np.array(outcome.faulty)
        rows[outcome.detector] = figures.auroc, figures.recall, np.array(outcome.flagged)[healthy].mean()
    return rows


def main():
    tasks = {task.name: map(recorded, sorted(task.iterdir())) for task in sorted(Path(sys.argv[1]).iterdir())}
    tasks["simulated looseness"] = [simulated(800.0, Damage("looseness", 0.5))]
    tasks["simulated bearing"] = [simulated(12800.0, Damage("bearing", 0.04))]
    tasks["simulated knocking"] = [simulated(800.0, knock_ms2=40)]
    columns = {name: [measure(*fold) for fold in folds] for name, folds in tasks.items()}
    print("| AUROC / recall / false |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for row in next(iter(columns.values()))[0]:
        means = (np.mean([fold[row] for fold in folds], axis=0) for folds in columns.values())
        print(f"| {row} |", " | ".join("{:.2f} / {:.2f} / {:.2f}".format(*mean) for mean in means), "|")


if __name__ == "__main__":
    main()
