"""Two stacks that a user could assemble, as Faust workers: `python benchmarks/stacks.py textbook|off-the-shelf`.

Both use judder's frames and its network, and encode each window once. They give only the reconstruction error: no
levels, sensor health, verdicts or incidents, and no state survives a restart.
"""

import timing  # noqa: F401  # isort: skip

import asyncio
import json
import sys
from collections import defaultdict, deque

import faust
import numpy as np
import torch
from libraries import with_fcwt, with_pywavelets

from judder.messages.frames import decode_frame
from judder_models.networks.autoencoder import Autoencoder
from judder_services.bus.topics import Topic
from judder_services.runtime.settings import load_settings

settings = load_settings()
batched = sys.argv[1] == "off-the-shelf"
transform = (with_fcwt if batched else with_pywavelets)(800, 1024)
network = Autoencoder(3).eval().to(memory_format=torch.channels_last)
tails = defaultdict(lambda: np.empty((3, 0), np.float32))
histories = defaultdict(lambda: deque([torch.zeros(192)] * 4, 4))


def windows(messages):
    """Yield each frame with the samples of each window that it completes."""
    for frame in map(decode_frame, messages):
        tail = np.hstack([tails[frame.sensor], frame.samples])
        while tail.shape[1] >= 1024:
            yield frame, tail[:, :1024]
            tail = tail[:, 512:]
        tails[frame.sensor] = tail


@torch.inference_mode()
def score(messages):
    """Yield the key and the value of a result for each window."""
    if not (cut := list(windows(messages))):
        return
    frames, samples = zip(*cut, strict=True)
    images = torch.from_numpy(transform(np.stack(samples))).float().reshape(-1, 3, 48, 96)
    throttle = torch.tensor([float(np.mean(frame.conditions["throttle"])) for frame in frames])
    sequences = []
    for frame, latent in zip(frames, network.encode(images, throttle), strict=True):
        histories[frame.sensor].append(latent)
        sequences += histories[frame.sensor]
    related = network.relate(torch.stack(sequences).unflatten(0, (-1, 4)), torch.full((len(frames),), 4))
    errors = (network.decode(related[:, -1]) - images).abs().mean(dim=(1, 2, 3))
    for frame, error in zip(frames, errors.tolist(), strict=True):
        yield frame.sensor, json.dumps({"sensor": frame.sensor, "end_ns": frame.end_ns, "score": error}).encode()


async def main():
    app = faust.App(
        f"{settings.topic_prefix}-stack",
        broker=f"kafka://{settings.brokers}",
        broker_session_timeout=settings.session_timeout_s,
        broker_heartbeat_interval=1,
        producer_linger=0.005,
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
    )
    scores = app.topic(Topic.SCORES.named(settings))

    @app.agent(app.topic(Topic.FRAMES.named(settings)))
    async def agent(stream):
        async for messages in stream.take(64, within=0.1) if batched else ([message] async for message in stream):
            for sensor, result in score(messages):
                await scores.send(key=sensor.encode(), value=result)

    await app.start()
    await asyncio.Future()


asyncio.run(main())
