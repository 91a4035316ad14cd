"""Loads a server on loopback over kept-alive connections, each sending its next request when the last is answered."""

import asyncio
import re
import sys
import time
from collections.abc import Callable, Iterator
from itertools import cycle

import uvloop
from msgspec import Struct

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
LONGEST_SECONDS = 120


class Load(Struct):
    seconds: float = 0
    latencies: list[float] = []
    failed: int = 0

    @property
    def per_second(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def p99_milliseconds(self) -> float:
        return sorted(self.latencies)[int(len(self.latencies) * 0.99)] * 1000


def request(path: str, body: bytes = b"") -> bytes:
    headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n" if body else ""
    return f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n".encode() + body


def load(port: int, requests: list[bytes], until: float | Callable[[], bool], connections: int = 32) -> Load:
    """`until` is a number of seconds, or a question that is asked a few times a second."""

    async def run() -> Load:
        result, loop, pending = Load(), asyncio.get_running_loop(), cycle(requests)
        opened = [
            await loop.create_connection(lambda: _Caller(pending, result), "127.0.0.1", port)
            for _ in range(connections)
        ]
        start = time.perf_counter()
        for _, caller in opened:
            caller.send()
        while result.seconds < LONGEST_SECONDS and not (until() if callable(until) else result.seconds >= until):
            await asyncio.sleep(0.05)
            result.seconds = time.perf_counter() - start
        for transport, _ in opened:
            result.failed += transport.is_closing()
            transport.close()
        return result

    return uvloop.run(run())


class _Caller(asyncio.Protocol):
    def __init__(self, requests: Iterator[bytes], result: Load) -> None:
        self.requests, self.result = requests, result

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def send(self) -> None:
        self.received, self.sent = b"", time.perf_counter()
        self.transport.write(next(self.requests))

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, found, body = self.received.partition(b"\r\n\r\n")
        if found and len(body) >= int(_LENGTH.search(head)[1]):
            self.result.latencies.append(time.perf_counter() - self.sent)
            if not head.startswith(b"HTTP/1.1 200"):
                self.result.failed += 1
                print("A request failed:", body.decode(), file=sys.stderr)
            self.send()
