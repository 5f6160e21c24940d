"""Both ends of the network benchmark: `serve`, or a client's act, which prints one figure."""

import base64
import os
import resource
import selectors
import socket
import statistics
import sys
import time
import urllib.parse

HOST, PORT = "allowed.test", 9000
BLOCK = memoryview(bytearray(1 << 20))
HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n"


def serve():
    listener = socket.create_server(("", PORT), backlog=4096)
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    print("ready", flush=True)
    while True:
        for key, _ in selector.select():
            if key.fileobj is listener:
                selector.register(listener.accept()[0], selectors.EVENT_READ)
            elif not answer(key.fileobj):
                selector.unregister(key.fileobj).fileobj.close()


def answer(peer):
    """A request's path is a number of mebibytes."""
    try:
        count = int(peer.recv(4096).split()[1][1:])
        peer.sendall(HEAD % (count * len(BLOCK)))
        for _ in range(count):
            peer.sendall(BLOCK)
    except (OSError, IndexError):
        return False
    return True


def connect(host):
    """Tunnels through the proxy that srt names, as an HTTPS client would."""
    if "HTTPS_PROXY" not in os.environ:
        return socket.create_connection((host, PORT), timeout=30)
    proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
    login = urllib.parse.unquote(f"{proxy.username}:{proxy.password}")
    peer = socket.create_connection(("127.0.0.1", proxy.port), timeout=30)
    peer.sendall(
        f"CONNECT {HOST}:{PORT} HTTP/1.1\r\nHost: {HOST}:{PORT}\r\n"
        f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}\r\n\r\n".encode()
    )
    if b" 200 " not in peer.recv(4096):
        raise ConnectionError("the proxy refused")
    return peer


def get(peer, mebibytes):
    peer.sendall(f"GET /{mebibytes} HTTP/1.1\r\nHost: {HOST}:{PORT}\r\n\r\n".encode())
    size = mebibytes * len(BLOCK)
    left = len(HEAD % size) + size
    while left > 0:
        got = peer.recv_into(BLOCK)
        if got == 0:
            raise ConnectionError("the reply was cut short")
        left -= got


def download(mebibytes):
    """Megabytes a second."""
    with connect(HOST) as peer:
        start = time.perf_counter()
        get(peer, mebibytes)
        return mebibytes * len(BLOCK) / 1e6 / (time.perf_counter() - start)


def exchange_time(host, count):
    """The median of the milliseconds from before connecting to the end of an empty reply."""
    times = []
    for _ in range(count):
        start = time.perf_counter()
        with connect(host) as peer:
            get(peer, 0)
            times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def by_address(count):
    return exchange_time(HOST if "HTTPS_PROXY" in os.environ else socket.gethostbyname(HOST), count)


def by_name(count):
    return exchange_time(HOST, count)


def hold(count):
    """How many connections answer once all have been opened."""
    peers, answered = [], 0
    try:
        for _ in range(count):
            peers.append(connect(HOST))
            get(peers[-1], 0)
    except OSError:
        pass
    for peer in peers:
        try:
            get(peer, 0)
            answered += 1
        except OSError:
            pass
    return answered


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    act = {each.__name__: each for each in (serve, download, by_address, by_name, hold)}
    print(act[sys.argv[1]](*map(int, sys.argv[2:])))
