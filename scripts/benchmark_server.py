"""Time `rnnsearch serve` with 1 and 64 callers, who each send one sentence at a time, beside batched translation."""

import argparse
import asyncio
import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from hf_rnnsearch import Translator, bundled_model, read_corpus


async def _caller(port: int, requests: Iterator[bytes], until: float, latencies: list[float]) -> None:
    """Plain sockets, since an HTTP library would take as much of the machine as the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while (started := time.perf_counter()) < until:
        writer.write(next(requests))
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        if b" 200 " not in head:
            raise RuntimeError(head)
        await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        latencies.append(time.perf_counter() - started)
    writer.close()


async def _load(port: int, requests: Iterator[bytes], callers: int, seconds: float) -> str:
    latencies, started = list[float](), time.perf_counter()
    await asyncio.gather(*(_caller(port, requests, started + seconds, latencies) for _ in range(callers)))
    rate, percentiles = len(latencies) / (time.perf_counter() - started), statistics.quantiles(latencies, n=100)
    median, slow = 1000 * percentiles[49], 1000 * percentiles[98]
    return f"{rate:.0f} requests/s, median {median:.1f} ms, 99th percentile {slow:.1f} ms"


def main(corpus: Path, model: str, seconds: float) -> None:
    translator = Translator.from_pretrained(model, precision="auto")
    sources = [source for source, _ in read_corpus(corpus, *translator.languages)]
    translator.translate(sources)
    started = time.perf_counter()
    translator.translate(sources * 3)
    print(f"In batches: {3 * len(sources) / (time.perf_counter() - started):.0f} sentences/s")

    languages = dict(zip(("source", "target"), translator.languages, strict=True))
    head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n"
    bodies = (json.dumps({"q": source} | languages) for source in sources)
    requests = itertools.cycle((head.format(len(body)) + body).encode() for body in bodies)
    command = [sys.executable, "-m", "hf_rnnsearch", "serve", "--model", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(next(line for line in server.stderr or () if "Listening" in line).rpartition(":")[2])
            for callers in (1, 64, 64, 64):
                found = asyncio.run(_load(port, requests, callers, seconds))
                print(f"{callers} caller(s): {found}, {psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB")
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default=bundled_model())
    parser.add_argument("--seconds", type=float, default=10, help="of each round")
    main(**vars(parser.parse_args()))
