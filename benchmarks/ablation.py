"""What each part of the default detector adds: `python benchmarks/ablation.py TASKS`.

TASKS holds TASK/FOLD/train.csv and test.csv. Three simulated tasks cover faults that the recordings lack.
"""

import timing  # noqa: F401  # isort: skip

import sys
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from msgspec.structs import replace

from judder.recordings import Entry
from judder.simulation import Fault, Gearmotor
from judder_models.bundle import Bundle
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.detector import DefaultDetector
from judder_models.detectors.default.setpoints import interpolate
from judder_models.networks.building import load_network
from judder_models.scoring.scorer import Model, score_frames
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.tasks import Fold, grade, mean_of

LEFT_OUT = {
    "1x": ("first_order",),
    "harmonics": ("harmonics",),
    "overall, velocity and floor": ("overall", "velocity", "floor"),
    "bands": ("band_",),
    "kurtosis and modulation": ("kurtosis", "modulation"),
}


class LouderThanExpected(DefaultDetector):
    """Lets the network's signed residual into the score: the row that lies furthest over its usual residual."""

    LEAST_DB = 6.0  # as for a band

    def __init__(self, bundle):
        super().__init__(bundle.card.profile, Baseline.from_arrays(bundle.baseline, bundle.card.profile))
        self.limit_db = np.inf
        self.lasting_db = []
        self.recent_db = []

    def assess(self, item, health, misfit, memory):
        finding = super().assess(item, health, misfit, memory)
        if finding.score is None or misfit is None:
            self.recent_db = []
            return finding
        conditions = self.baseline.conditions
        usual = interpolate(self.baseline.novelty.residuals, conditions.setpoints, conditions.locate(item).value or 0.0)
        rows_db = 8.686 * (misfit.residual - usual.reshape(misfit.residual.shape)).mean(axis=0)
        self.recent_db = [*self.recent_db[-4:], rows_db] if memory.deviation_windows > 1 else [rows_db]
        self.lasting_db.append(np.median(self.recent_db, axis=0).max())
        return finding._replace(score=max(finding.score, 2 ** (self.lasting_db[-1] / self.limit_db - 1)))


def with_signed_residual(bundle, sources):
    """Return the model with `LouderThanExpected`, whose limit is learnt from the training data."""
    model = Model(bundle)
    model.detector = detector = LouderThanExpected(bundle)
    for source in sources:
        list(score_frames(source.frames(), model))
    detector.limit_db = max(detector.LEAST_DB, np.quantile(detector.lasting_db, 0.99) + 1)
    return model


def without(bundle, prefixes):
    """Return the model with no limits for the indicators whose names start so."""
    dropped = tuple(f"limits.{prefix}" for prefix in prefixes)
    kept = {name: array for name, array in bundle.baseline.items() if not name.startswith(dropped)}
    return Model(Bundle.seal(replace(bundle.card), bundle.weights, kept))


def with_no_network(bundle, sources):
    """A decoder that gives nothing leaves the scalogram's own row means as the residual."""
    network = load_network(bundle)
    torch.nn.init.zeros_(network.deconvolutions[-1].weight)
    weights = safetensors.torch.save(network.state_dict())
    return Model(train(sources, parent=Bundle.seal(replace(bundle.card), weights, bundle.baseline)))


def simulated(fault):
    """Return a fold of one simulated gearmotor, healthy and with this fault."""

    def run(seed, fault=None):
        motor = Gearmotor(seed=seed, rate_hz=12800.0)
        motor.fault = fault
        return [motor.run(30, rpm=1480)]

    frames = {Path("healthy"): run(2), Path("faulty"): run(3, fault)}
    spans = [Entry(path, label=path.name, from_s=2) for path in frames]
    return Fold([TrainingSource("healthy", run(1).copy)], spans, frames)


def measure(fold):
    """Return AUROC, and the shares of faulty and of healthy windows that are flagged, for each row."""

    def graded(model):
        return grade(fold, lambda frames: [r for scored in score_frames(frames, model) for r in scored.results])

    bundle = train(fold.sources)
    rows = {"score": graded(Model(bundle))}
    rows |= {f"without {name}": graded(without(bundle, prefixes)) for name, prefixes in LEFT_OUT.items()}
    rows["with the signed residual"] = graded(with_signed_residual(bundle, fold.sources))
    rows["novelty"] = rows["score"]
    rows["novelty, with no network"] = graded(with_no_network(bundle, fold.sources))
    return rows


def cell(row, grades):
    """Return a row's three figures, as means over the folds."""
    mean = mean_of(grades)
    figures = (mean.novelty_auroc, mean.noticed, mean.noticed_false) if row.startswith("novelty") else mean[:3]
    return " / ".join(f"{figure:.2f}" for figure in figures)


def main():
    tasks = {task.name: map(Fold.read, sorted(task.iterdir())) for task in sorted(Path(sys.argv[1]).iterdir())}
    tasks["simulated misalignment"] = [simulated(Fault("misalignment", 0.3))]
    tasks["simulated early spall"] = [simulated(Fault("outer-race", 0.15))]
    tasks["simulated loose mount"] = [simulated(Fault("loose-mount"))]
    columns = {name: [measure(fold) for fold in folds] for name, folds in tasks.items()}
    print("| |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for row in next(iter(columns.values()))[0]:
        print(f"| {row} |", " | ".join(cell(row, [fold[row] for fold in folds]) for folds in columns.values()), "|")


if __name__ == "__main__":
    main()
