import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue, SimpleQueue
from threading import Event

import pytest

from bot.config.trading import Notify
from bot.live.notifier import BURST, LINES, LONGEST_MESSAGE, Channel, Notifier
from kernels.errors import UserError


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self._answer(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"])

    def do_GET(self):
        self._answer(self.path)

    def _answer(self, heard):
        status = self.server.status
        self.server.heard.put(heard)
        self.server.awake.wait(10)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.awake, server.status = SimpleQueue(), threading.Event(), 200
        server.address = f"127.0.0.1:{server.server_port}"
        server.awake.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.awake.set()
        server.shutdown()


def test_a_flood_is_gathered_into_one_message_and_a_halt_does_not_wait(server):
    notifier = Notifier(Notify(urls=[f"json://{server.address}"], gap_seconds=3600))
    for number in range(BURST):
        notifier.tell(f"early {number}")
        assert server.heard.get(timeout=10) == f"early {number}"
    for number in range(500):
        notifier.tell(f"trade {number}")
    notifier.tell("Halted", urgent=True)
    lines = server.heard.get(timeout=10).splitlines()
    assert (lines[0], lines[1], lines[-1]) == ("Halted", f"({500 - LINES} earlier lines are in the log)", "trade 499")
    notifier.close()
    assert server.heard.empty()


def test_telling_goes_on_while_the_server_hangs_and_nothing_is_lost(server):
    notifier = Notifier(Notify(urls=[f"json://{server.address}"]))
    server.awake.clear()
    notifier.tell("first")
    assert server.heard.get(timeout=10) == "first"
    notifier.tell("second")
    notifier.tell("third")
    server.awake.set()
    assert server.heard.get(timeout=10) == "second\nthird"
    notifier.close()


def test_a_message_that_was_not_delivered_is_tried_again(server):
    notifier = Notifier(Notify(urls=[f"json://{server.address}"], gap_seconds=0.2))
    server.status = 500
    notifier.tell("Connection lost")
    server.heard.get(timeout=10)
    server.status = 200
    assert server.heard.get(timeout=10) == "Connection lost"
    notifier.close()


def test_the_heartbeat_comes_at_its_own_pace(server):
    notifier = Notifier(Notify(heartbeat_url=f"http://{server.address}/alive"))
    for _ in range(100):
        notifier.beat()
    notifier.close()
    assert server.heard.get(timeout=10) == "/alive"
    assert server.heard.empty()


def test_a_dry_run_does_not_stand_in_for_the_real_bots_heartbeat(server):
    notifier = Notifier(Notify(heartbeat_url=f"http://{server.address}/alive"), dry_run=True)
    notifier.beat()
    notifier.close()
    assert server.heard.empty()


def test_a_bad_address_is_refused_without_showing_it():
    with pytest.raises(UserError, match=r"Address 1 of notify\.urls") as refusal:
        Notifier(Notify(urls=["nosuch://secret"]))
    assert "secret" not in str(refusal.value)
    with pytest.raises(ValueError, match="https://"):
        Notify(heartbeat_url="example.org/ping")


def test_long_news_is_split_to_fit_and_a_halt_passes_a_message_that_keeps_failing():
    heard, stuck = Queue(), Event()

    def deliver(body):
        if body == "refused for ever":
            return stuck.set()
        heard.put(body)
        return True

    channel = Channel(deliver, gap=3600)
    channel.tell("refused for ever", urgent=False)
    assert stuck.wait(60)
    for line in [*(f"{number:<100}" for number in range(28)), "x" * 3000]:
        channel.tell(line, urgent=False)
    channel.tell("Halted", urgent=True)
    assert heard.get(timeout=60) == "Halted"
    channel.close()
    channel.thread.join(60)
    bodies = list(heard.queue)
    assert max(map(len, bodies)) <= LONGEST_MESSAGE and len("".join(bodies).replace("\n", "")) == 2800 + 3000
