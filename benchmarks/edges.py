"""The share of a core that the gateway, the archiver and the recorder need for 1,000 sensors, from their CPU time."""

import asyncio

import aiohttp
from fleet import WINDOWS_PER_S, Tally, cpu_s, deployment, frames, megabytes, metric

from judder.messages.frames import encode_frame
from judder_services.bus.sending import send_frames
from tests.support import eventually
from tests.support.servers import Influx

SENSORS = 1000
SECONDS = 12.8


async def post(port, payloads):
    """One request for each frame, over 100 connections that stay open."""

    async def connection(session):
        for payload in payloads:
            async with session.post(f"http://127.0.0.1:{port}/frames", data=payload) as answer:
                answer.raise_for_status()

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(connection(session) for _ in range(100)))


def report(name, process, used_s, seconds=SECONDS):
    """Print the share of a core that `used_s` is of `seconds` of data."""
    print(f"{name:28} {used_s / seconds:5.2f} of a core {megabytes(process):6.0f} MB", flush=True)


def intake(samples):
    """Measure the gateway and the archiver, on frames of this many samples."""
    with deployment() as (cluster, folder):
        cluster.options["archive"] = folder / "archive"
        gateway = cluster.serve("gateway")
        archiver = cluster.serve("archiver")
        before = cpu_s(gateway), cpu_s(archiver)
        stream = frames(round(SECONDS * 800 / samples), lambda _: range(SENSORS), samples)
        asyncio.run(post(gateway.port, map(encode_frame, stream)))
        report(f"gateway, {samples / 800} s frames", gateway, cpu_s(gateway) - before[0])
        eventually(lambda: len(list(folder.glob("archive/frames/*/*/*.parquet"))) >= SENSORS, 300)
        report(f"archiver, {samples / 800} s frames", archiver, cpu_s(archiver) - before[1])


def recording():
    """Measure the recorder."""
    with deployment() as (cluster, folder):
        cluster.options |= cluster.enter_context(Influx(folder)).options
        cluster.serve("features", "scorer", "--model", folder / "bundle")
        recorder = cluster.serve("recorder")
        results = cluster.enter_context(Tally(cluster.settings))
        before = cpu_s(recorder)
        windows = send_frames(frames(round(SECONDS * WINDOWS_PER_S), lambda _: range(SENSORS)), cluster.settings)
        results.reach(windows - SENSORS)
        eventually(lambda: metric(recorder, "judder_messages_total") >= results.messages)
        report("recorder", recorder, cpu_s(recorder) - before, results.count / SENSORS / WINDOWS_PER_S)


if __name__ == "__main__":
    intake(512)
    intake(80)
    recording()
