import asyncio
import json
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
from contextlib import contextmanager

import pytest
from libretranslatepy import LibreTranslateAPI

from hf_rnnsearch import build_app, bundled_model
from tests.documents.translators import translator_with, word_for_word
from tests.helpers import ROOT, environment
from tests.server.calling import PAIR, post, talk


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ({"json": PAIR | {"q": "a dog\n"}}, {"translatedText": "a chien\n"}),
        ({"data": PAIR | {"q": "a dog"}}, {"translatedText": "a chien"}),
        (
            {"files": {name: (None, value) for name, value in (PAIR | {"q": "dog"}).items()}},
            {"translatedText": "chien"},
        ),
        ({"content": "q=é dog&source=en&target=fr".encode()}, {"translatedText": "é chien"}),
        ({"params": PAIR | {"q": "dog"}}, {"translatedText": "chien"}),
        ({"json": PAIR | {"q": ["dog", "", " ", "cat"]}}, {"translatedText": ["chien", "", " ", "chat"]}),
        (
            {"json": PAIR | {"q": "<p title=dog>cat &lt;", "format": "html"}},
            {"translatedText": '<p title="chien">chat &lt;'},
        ),
        ({"data": PAIR | {"q": "dog", "alternatives": "9"}}, {"translatedText": "chien", "alternatives": ["dog"]}),
        ({"json": PAIR | {"q": ["dog"], "alternatives": 1}}, {"translatedText": ["chien"], "alternatives": [["dog"]]}),
        ({"json": PAIR | {"q": "dog", "target": "fr-CA"}}, {"translatedText": "chien"}),
    ],
)
def test_answers_have_the_protocols_shape(request_, answer):
    assert post(build_app([translator_with(lambda text: [*word_for_word(text), text])]), **request_) == (200, answer)


async def chunks():
    for _ in range(30):
        yield b"q=0123456789"


@pytest.mark.parametrize(
    ("request_", "status", "error"),
    [
        ({"json": PAIR}, 400, "missing q"),
        ({"json": PAIR | {"q": [1]}}, 400, "list of texts"),
        ({"json": PAIR | {"q": "a", "target": "de"}}, 400, "en to de is not supported"),
        ({"json": PAIR | {"q": "a", "format": "pdf"}}, 400, "pdf format"),
        ({"json": PAIR | {"q": "a", "alternatives": "x"}}, 400, "not a number"),
        ({"json": PAIR | {"q": "<!-- a", "format": "html"}}, 400, "never closed"),
        (
            {"content": json.dumps(PAIR | {"q": "\ud800"}), "headers": {"content-type": "application/json"}},
            400,
            "surrogate",
        ),
        ({"content": "{", "headers": {"content-type": "application/json"}}, 400, "Invalid JSON"),
        ({"json": PAIR | {"q": "a" * 200}}, 413, "200 bytes"),
        ({"content": chunks(), "headers": {"content-type": "application/json"}}, 413, "200 bytes"),
    ],
)
def test_errors_have_the_protocols_shape(request_, status, error):
    got, answer = post(build_app([translator_with()], max_request_bytes=200), **request_)
    assert (got, list(answer)) == (status, ["error"])
    assert error in answer["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "LOCALHOST:5000"}, 200),
        ({"host": "[::1]:5000"}, 200),
        ({"host": "ours.test"}, 200),
        ({"origin": "https://ours.test"}, 200),
        ({"origin": "http://ours.test"}, 403),
        ({"origin": "https://ours.test.other.test"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "other.test:5000"}, 403),
        ({"host": "localhost.other.test"}, 403),
        ({"host": "other.test:5000", "origin": "http://other.test:5000"}, 403),
    ],
    ids=str,
)
def test_only_the_pages_of_an_allowed_origin_are_answered(headers, status):
    asked = []
    app = build_app(
        [translator_with(lambda text: asked.append(text) or [text])], allow_origin=["https://Ours.test:443/"]
    )

    async def conversation(client):
        form = await client.post("/translate", data=PAIR | {"q": "dog"}, headers=headers)
        return form, await client.get("/languages", headers=headers)

    for response in talk(app, conversation):
        assert response.status_code == status
        assert response.headers.get("access-control-allow-origin") == (headers.get("origin") if status == 200 else None)
    assert bool(asked) == (status == 200)


@pytest.mark.parametrize(("allowed", "status"), [([], 403), (["http://a.test"], 200), (["*"], 200)])
def test_by_default_no_origin_is_allowed(allowed, status):
    app, origin = build_app([translator_with()], allow_origin=allowed), {"origin": "http://a.test"}
    preflight = origin | {"access-control-request-method": "POST"}
    assert talk(app, lambda client: client.options("/translate", headers=preflight)).status_code == status
    assert post(app, json=PAIR | {"q": "dog"}, headers=origin)[0] == status


def test_on_another_address_any_host_name_is_answered_and_a_bad_origin_is_refused(command):
    assert (
        talk(build_app([translator_with()]), lambda client: client.get("/health"), "http://lan.test").status_code == 200
    )
    for origin in ("example.org", "https://example.org/page", "null"):
        assert f"got {origin!r}" in command("serve", "--allow_origin", origin)[2]


def test_waiting_requests_share_a_search_and_a_full_queue_refuses_at_once():
    translator, gate, sizes = translator_with(), threading.Event(), []
    search = translator.backend.search
    translator.backend.search = lambda sources, every: (
        sizes.append(len(sources)),
        gate.wait(20),
        search(sources, every),
    )[2]

    async def conversation(client):
        def send(text):
            return asyncio.create_task(client.post("/translate", json=PAIR | {"q": text}))

        first = send("dog")
        while not sizes:
            await asyncio.sleep(0.01)
        others = [send(text) for text in ("cat", "red", "door", "file")]
        (refused,), _ = await asyncio.wait(others, return_when=asyncio.FIRST_COMPLETED)
        assert (refused.result().status_code, refused.result().headers["retry-after"]) == (429, "1")
        assert (await client.get("/health")).json() == {"status": "ok"}
        gate.set()
        return [(await task).json()["translatedText"] for task in (first, *others[:3])]

    assert talk(build_app([translator], max_queue=4), conversation) == ["chien", "chat", "rouge", "porte"]
    assert sizes == [1, 3]


def holding(word):
    """A translator that waits at each sentence with this word until a gate is open, and the sentences it was given."""
    gate, seen = threading.Event(), []

    def outputs(text):
        seen.append(text)
        assert word not in text or gate.wait(20)
        return word_for_word(text)

    return translator_with(outputs), gate, seen


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("size", [1, 300])
def test_a_long_request_does_not_hold_up_a_shorter_one(size):
    translator, gate, seen = holding("dog")

    async def conversation(client):
        long = asyncio.create_task(client.post("/translate", json=PAIR | {"q": "The red dog. " * 1600}))
        await until(lambda: seen)
        short = await client.post("/translate", json=PAIR | {"q": ["the red cat"] * size})
        assert not long.done()
        gate.set()
        return short.json()["translatedText"], (await long).json()["translatedText"].count("chien")

    assert talk(build_app([translator]), conversation) == (["the rouge chat"] * size, 1600)


def test_the_request_of_a_caller_who_has_gone_is_dropped_whether_it_waits_or_runs(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    translator, gate, seen = holding("dog")
    app, inboxes, statuses = build_app([translator], max_queue=2), [], []

    async def send(message):
        statuses.append(message.get("status"))

    def call(text):
        inboxes.append(inbox := asyncio.Queue())
        inbox.put_nowait({"type": "http.request", "body": f"source=en&target=fr&q={text}".encode()})
        scope = {"type": "http", "method": "POST", "path": "/translate", "query_string": b"", "headers": []}
        return asyncio.create_task(app(scope, inbox.get, send))

    async def run():
        running = call("The dog. " * 200)
        await until(lambda: seen)
        waiting = call("The cat.")
        await asyncio.sleep(0.05)
        for inbox in inboxes:
            inbox.put_nowait({"type": "http.disconnect"})
        await asyncio.gather(running, waiting)
        gate.set()
        await call("The door.")  # their places in the queue are free

    asyncio.run(run())
    assert (statuses[-2], "door" in seen[-1]) == (200, True)
    assert len(seen) < 50 and not any("cat" in text for text in seen)


def test_one_bad_request_does_not_fail_its_batch():
    async def conversation(client):
        sent = (client.post("/translate", json=PAIR | {"q": text, "format": "html"}) for text in ("dog", "<!--", "cat"))
        return [response.status_code for response in await asyncio.gather(*sent)]

    assert talk(build_app([translator_with()]), conversation) == [200, 400, 200]


def test_a_failure_logs_no_text(caplog):
    assert post(build_app([translator_with(lambda text: {}[text])]), json=PAIR | {"q": "the dog"})[0] == 500
    assert "KeyError" in caplog.text
    assert "dog" not in caplog.text


@contextmanager
def served(*arguments, **variables):
    program = "import sys; sys.modules['torch'] = None; from hf_rnnsearch.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, env=environment(**variables), stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, next(line for line in server.stderr if "Listening" in line).split()[-1]
        finally:
            server.kill()


def test_a_real_client_two_models_a_key_and_sigterm(trained, tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("car\ttacot\ntwo\tdeux\n")
    models = "--model", bundled_model(), "--model", trained
    with served(*models, "--glossary", terms, RNNSEARCH_API_KEY="clé") as (server, url):
        assert url.startswith("http://127.0.0.1:")
        client = LibreTranslateAPI(url, "clé")
        assert client.languages()[0] == {"code": "en", "name": "English", "targets": ["fr", "ru"]}
        assert client.translate("My car is old.", "en", "fr") == "Mon tacot est vieux."
        assert client.translate("one two", "en", "ru") == "два один"
        assert client.detect("Where is your cat?")[0]["language"] == "en"
        with pytest.raises(urllib.error.HTTPError, match="403"):
            LibreTranslateAPI(url, "other").translate("secret", "en", "fr")

        # A request that has begun is answered, even if its body comes after the signal.
        body = json.dumps(PAIR | {"q": "I like my cat.", "api_key": "clé"}).encode()
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as connection:
            head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
            head += f"\r\nContent-Length: {len(body)}"
            connection.sendall(f"{head}\r\nExpect: 100-continue\r\n\r\n".encode())
            assert b"100" in connection.recv(100)
            server.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            connection.sendall(body)
            assert "J'aime mon chat." in connection.makefile("rb").read().decode()
        assert (server.wait(20), server.stderr.read()) == (0, "")


def test_a_port_in_use_and_two_models_of_one_pair_are_refused(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --host or --port" in command("serve", "--port", taken.getsockname()[1])[2]
    assert "Two models translate en to fr" in command("serve", "--port", 0, *["--model", bundled_model()] * 2)[2]
