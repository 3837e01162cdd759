"""Makes v1/stored.tar.xz: what the first release stored, from simulated machines.

It runs only on commit 8cea3ab, the first release, as `python -m tests.released.make_v1`.
Never make the file again to get a test to pass: users have such data, and cannot make theirs again.

    recordings/   a healthy and a faulty recording of each kind of machine
    bundles/      a bundle of each kind
    registry/     the registry that the services used
    archive/      what the archiver wrote, and feedback on it
    earlier/      every topic as it stood in mid-stream, the states included
    later/        the frames that followed, and the scores and incidents that the release made of them
"""

import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy
from msgspec.structs import replace

from judder.archive import Journal
from judder.messages.frames import Frame, Replay, encode_frame, encode_retirement
from judder.recordings import Entry
from judder.recordings.writing import write_recording
from judder.simulation import Damage, Rotor, throttle_steps
from judder.simulation.anomalies import Anomaly, inject
from judder.simulation.drop_tower import drop_tower_flight
from judder.simulation.rotor import LSB_MS2
from judder.storage import Store
from judder_models.bundle import Bundle
from judder_models.classification.diagnosis import attach
from judder_models.classification.examples import gather
from judder_models.registry import Registry
from judder_models.retraining.status import RunStatus
from judder_models.training.corpus import Material
from judder_models.training.loop import Schedule
from judder_models.training.trainer import train
from judder_services.bus import clients
from judder_services.bus.broker import free_port, local_broker
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.topics import Topic
from tests.support import ROOT, eventually
from tests.support.cluster import Cluster, metric

RELEASE = "8cea3ab"
TARGET = Path(__file__).parent / "v1" / "stored.tar.xz"
START_NS = 1_750_000_000 * 10**9
CUT = Damage("cut")
KEPT_WEIGHTS = 4000  # in each matrix
WEIGHT_STEPS = 7  # on each side of zero


# The machines


def flight(seconds, throttle, *, seed, damage=None, rate_hz=800.0):
    rotor = Rotor(seed=seed, start_ns=START_NS, rate_hz=rate_hz)
    rotor.damage = damage
    return rotor.run(seconds, throttle)


def long_flight(seconds, *, seed, damage=None):
    return flight(seconds, throttle_steps(seconds, seed=seed), seed=seed, damage=damage)


def short_flight(seconds, *, seed, damage=None):
    """Its throttle steps up half way."""
    return flight(seconds, np.repeat([55, 70], seconds * 400), seed=seed, damage=damage)


def with_throttle(frame):
    return frame


def with_rpm(frame):
    return replace(frame, conditions={"rpm": 60 * (35.5 + 0.445 * frame.conditions["throttle"])})


def with_no_condition(frame):
    return replace(frame, conditions={})


def bursts(count, *, seed, damage=None):
    """A burst a minute on one axis, at 12.8 kHz."""
    whole = flight(0.32 * (count + 4), 60, seed=seed, damage=damage, rate_hz=12_800.0)
    after_spin_up = list(whole.split(4096))[4:]
    return [
        Frame("bearing", START_NS + minute * 60 * 10**9, 0, burst.rate_hz, "x", burst.samples[:1])
        for minute, burst in enumerate(after_spin_up)
    ]


def cycles(seeds, *, rattles=False):
    """Flights of a drop tower, one after another, thinned to 1 kHz and rounded to 0.01 m/s²."""
    flights = [drop_tower_flight(seed) for seed in seeds]
    if rattles:
        rattle = Anomaly(from_s=1.8, to_s=5.0, low_hz=50, high_hz=450, strength_db=45)
        flights = [inject(one, [rattle], np.random.default_rng(0)) for one in flights]
    samples = np.hstack([one.samples[:, ::10] for one in flights]).round(2)
    return Frame("tower", START_NS, 0, 1000.0, "xyz", samples)


def write_recordings(folder):
    healthy = short_flight(14, seed=1)
    faulty = short_flight(10, seed=2, damage=CUT)
    recordings = {
        "throttle-healthy": [healthy],
        "throttle-faulty": [faulty],
        "rpm-healthy": [with_rpm(healthy)],
        "rpm-faulty": [with_rpm(faulty)],
        "no-condition-healthy": [with_no_condition(healthy)],
        "no-condition-faulty": [with_no_condition(faulty)],
        "bursts-healthy": bursts(10, seed=1),
        "bursts-faulty": bursts(10, seed=2, damage=Damage("bearing", 0.1)),
        "cycles-healthy": [cycles([101, 103])],
        "cycles-faulty": [cycles([102], rattles=True)],
    }
    folder.mkdir()
    for name, frames in recordings.items():
        write_recording(folder / f"{name}.parquet", frames)


# The bundles


def compressible(weights):
    """Keep the largest weights of a matrix, and round them to a few values."""
    if weights.ndim < 2:
        return weights
    least = np.sort(np.abs(weights), axis=None)[-KEPT_WEIGHTS:][0]
    step = np.abs(weights).max() / WEIGHT_STEPS
    rounded = np.round(weights / step) * step
    return np.where((np.abs(weights) >= least) & (rounded != 0), rounded, 0).astype(weights.dtype)


def small_network(materials, detector):
    """Return a parent for bundles. Only its network is of use, since its baseline is from before the pruning."""
    trained = train(materials, detector=detector, schedule=Schedule(epochs=2, steps=15))
    weights = safetensors.numpy.load(trained.weights)
    pruned = {name: array if name == "mean_image" else compressible(array) for name, array in weights.items()}
    return Bundle.seal(trained.card, safetensors.numpy.save(pruned), trained.baseline)


def flight_materials(logged):
    return [Material(f"flight-{n}", [logged(long_flight(90, seed=10 + n))].copy, f"day-{n}") for n in range(3)]


def with_classifier(bundle):
    known = {"healthy": None, "cut": CUT, "loose": Damage("looseness")}
    recordings = [
        (Entry(Path(f"{label}-{throttle}"), label=label), [flight(40, throttle, seed=throttle, damage=damage)])
        for label, damage in known.items()
        for throttle in (55, 70)
    ]
    return attach(bundle, gather(recordings, bundle.card.profile, 1024), "selective", Schedule(epochs=12))


def make_bundles():
    flights = flight_materials(with_throttle)
    parent = small_network(flights, "default")
    bundles = {
        "throttle": train(flights, parent=parent),
        "rpm": train(flight_materials(with_rpm), parent=parent),
        "no-condition": train(flight_materials(with_no_condition), parent=parent),
        "zones": train(flights, parent=parent, zones_mm_s=(10.0, 15.0, 20.0)),
        "cnn-bigru-ssm-ae": train(flights, parent=parent, detector="cnn-bigru-ssm-ae"),
    }
    bundles["classifier"] = with_classifier(bundles["throttle"])
    for detector in "cnn-bigru-ae", "cnn-ae", "lstm-ae":
        bundles[detector] = train(flights, parent=small_network(flights, detector))

    bearing = [Material("bursts", bursts(90, seed=10).copy)]
    bundles["bursts"] = train(bearing, parent=small_network(bearing, "default"))

    tower = [Material("flights", [cycles(range(90))].copy)]
    parent = small_network(tower, "cycles")
    for detector in "cycles", "cycles-mean", "cycles-max", "cycles-latent":
        bundles[detector] = train(tower, parent=parent, detector=detector)
    return bundles


def write_registry(folder, bundles):
    registry = Registry(Store(str(folder)))
    registry.promote(bundles["throttle"], "drone-*", "the fleet's baseline")
    registry.promote(bundles["cycles"], "tower-?", "commissioning")
    registry.promote(bundles["classifier"], "drone-open", "names its faults", reference=bundles["throttle"].card.id)
    registry.promote(bundles["zones"], "drone-*", "a trial of zones")
    registry.rollback("drone-*", "the trial is over")
    registry.refuse("drone-healthy", "the candidate has learnt wear")
    RunStatus(finished=True, failures=1).save(registry.store)


# The stream


def as_counts(frame):
    """Encode a frame with 16-bit samples, as a small sensor would."""
    fields = msgspec.msgpack.decode(encode_frame(frame))
    counts = np.rint(frame.samples.T / LSB_MS2).astype("<i2")
    return msgspec.msgpack.encode(fields | {"dtype": "i2", "scale": LSB_MS2, "samples": counts.tobytes()})


def messages_of(sensor, frame, encode=encode_frame):
    return [(sensor, encode(part)) for part in replace(frame, sensor=sensor).split(700)]


def spliced(first, second, at):
    return Frame.joined([first.cut(0, at), second.cut(at, second.length)])


def make_stream():
    """Return the frames before and after the states are taken. Each sensor stops in the middle of a window."""
    repaired = spliced(flight(25, 70, seed=3, damage=CUT), flight(25, 70, seed=3), at=8000)
    breaking = spliced(flight(11, 70, seed=4), flight(11, 70, seed=4, damage=CUT), at=2400)
    pump = flight(5, 60, seed=6)
    pump.conditions = {"rpm": 3730.0, "temperature": 41.5}
    sensors = [  # id, all its samples, how many of them come earlier, and their encoding
        ("drone-open", repaired, 5900, encode_frame),
        ("drone-healthy", short_flight(9, seed=5), 3300, encode_frame),
        ("drone-breaking", breaking, 1300, encode_frame),
        ("tower-1", cycles([101, 103]), 10_500, encode_frame),
        ("pump-1", pump, 2300, as_counts),
    ]
    earlier, later = [], []
    for sensor, frame, count, encode in sensors:
        earlier += messages_of(sensor, frame.cut(0, count), encode)
        later += messages_of(sensor, frame.cut(count, frame.length), encode)

    earlier += messages_of("pump-replayed", replace(pump.cut(0, 1400), replay=Replay(run=7, overwrite=True)))
    earlier += messages_of("pump-retired", pump.cut(0, 1400))
    earlier.append(("pump-retired", encode_retirement("pump-retired")))
    earlier.append(("pump-broken", encode_frame(replace(pump.cut(0, 4), sensor="pump-broken", axes="xx"))))
    return earlier, later


def records_of(cluster, topic):
    with closing(clients.reader(cluster.settings)) as consumer:
        records = read_ranges(consumer, whole_ranges(consumer, topic.named(cluster.settings)))
        return [{"key": record.key, "value": record.value} for record in records]


def stop_when_done(process, messages):
    """A service takes a last checkpoint as it stops."""
    eventually(lambda: metric(process, "judder_messages_total") == messages)
    process.terminate()
    assert process.wait() == 0


def run_pipeline(cluster, messages):
    """Return what each topic has gained."""
    before = {topic: len(records_of(cluster, topic)) for topic in Topic}
    for sensor, value in messages:
        cluster.send([value], key=sensor.encode())
    stop_when_done(cluster.serve("features"), len(messages))
    stop_when_done(cluster.serve("scorer"), len(records_of(cluster, Topic.FEATURES)) - before[Topic.FEATURES])
    return {topic: records_of(cluster, topic)[before[topic] :] for topic in Topic}


def write_topics(folder, topics):
    folder.mkdir()
    for topic, records in topics.items():
        (folder / f"{topic}.msgpack").write_bytes(msgspec.msgpack.encode(records))


def write_stream(folder):
    earlier_frames, later_frames = make_stream()
    stores = {"registry": folder / "registry", "archive": folder / "archive"}
    port = free_port()
    with local_broker(port), Cluster(f"127.0.0.1:{port}", topic_prefix="judder", partitions=1, **stores) as cluster:
        cluster.send([])  # creates the topics
        earlier = run_pipeline(cluster, earlier_frames)
        later = run_pipeline(cluster, later_frames)
        to_archive = len(records_of(cluster, Topic.FRAMES)) + len(records_of(cluster, Topic.INCIDENTS))
        stop_when_done(cluster.serve("archiver"), to_archive)

    for topic in Topic.FEATURES_STATE, Topic.SCORER_STATE:  # compacted, as Kafka would
        earlier[topic] = list({record["key"]: record for record in earlier[topic]}.values())
    write_topics(folder / "earlier", earlier)
    write_topics(folder / "later", {topic: later[topic] for topic in (Topic.FRAMES, Topic.SCORES, Topic.INCIDENTS)})


def write_feedback(folder):
    journal = Journal(Store(str(folder)))
    (closed,) = journal.incidents("drone-open")
    (still_open,) = journal.incidents("drone-breaking")
    journal.tell("real", closed.id, "a blade was cut", START_NS + 60 * 10**9)
    journal.tell("maintenance", "drone-open", "new propeller", START_NS + 10 * 10**9)
    journal.tell("false", still_open.id, "", START_NS + 90 * 10**9)


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main():
    if subprocess.run(["git", "diff", "--quiet", RELEASE, "--", "shared", "models", "services"], cwd=ROOT).returncode:
        raise SystemExit(f"this runs only on the code of commit {RELEASE}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_recordings(folder / "recordings")
        bundles = make_bundles()
        for kind, bundle in bundles.items():
            bundle.save(folder / "bundles" / kind)
        write_registry(folder / "registry", bundles)
        write_stream(folder)
        write_feedback(folder / "archive")
        TARGET.parent.mkdir(exist_ok=True)
        with tarfile.open(TARGET, "w:xz", preset=9) as tar:
            for part in sorted(folder.iterdir()):
                tar.add(part, part.name, filter=without_owner)


if __name__ == "__main__":
    main()
