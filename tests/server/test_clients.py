"""What Weblate and Discourse send, telling a text's language, and files."""

import asyncio
import gzip
import logging
import re
import sys
import tempfile

import pytest

from hf_rnnsearch import build_app
from hf_rnnsearch.server import files
from tests.documents.translators import translator_with, word_for_word
from tests.server.calling import PAIR, post, talk

ENGLISH, FRENCH = "Where is the red dog?", "Je ne sais pas où se trouve la gare."
GERMAN, RUSSIAN = "Ich weiß nicht, wo der Bahnhof ist.", "Я не знаю, где находится вокзал."


def app_for(*pairs, **options):
    """English is translated word for word, and any other language as `door`."""
    return build_app(
        [
            translator_with(word_for_word if pair[0] == "en" else lambda text: ["door"], languages=pair)
            for pair in pairs or [("en", "fr")]
        ],
        **options,
    )


def test_weblate_saves_the_service_and_then_translates():
    async def conversation(client):
        client.headers.update({"Referer": "https://weblate.test/", "Accept": "application/json; charset=utf-8"})

        def translate(texts, target, key="key"):
            return client.post("/translate", json={"api_key": key, "q": texts, "source": "en", "target": target})

        assert [each["code"] for each in (await client.get("/languages")).json()] == ["en", "fr"]
        assert (await translate(["test"], "de")).json() == {"translatedText": ["Test"]}
        older = await client.post("/translate", data={"api_key": "key", "q": "test", "source": "en", "target": "de"})
        assert older.json() == {"translatedText": "Test"}
        assert (await translate(["test"], "de", key="")).status_code == 403
        for texts, target in ((["dog"], "de"), (["test", "dog"], "de"), (["test"], "es")):
            assert (await translate(texts, target)).status_code == 400
        return (await translate(["Open [X5X]", "[X0X][X3X]red dog[X12X][X16X]"], "fr")).json()

    answer = talk(app_for(api_key="key"), conversation)
    assert answer == {"translatedText": ["Ouvre [X5X]", "[X0X][X3X]rouge chien[X12X][X16X]"]}
    assert (
        post(app_for(("en", "de")), json={"q": "test", "source": "en", "target": "de"})[1]["translatedText"] == "test"
    )


@pytest.mark.parametrize(
    ("raw", "cooked", "language", "translation"),
    [
        (f"**{ENGLISH}** @ami", '<p><b>red dog</b> <a href="/u/a">@ami</a></p>', "en", "<b>rouge chien</b> <a"),
        (
            ENGLISH,
            '<p>red dog <a href="https://exa',
            "en",
            '<p>rouge chien <a href="https://exa',
        ),  # it cuts a long post anywhere
        ("", '<p><img src="a.png"></p>', "en", '<p><img src="a.png"></p>'),
        (FRENCH, FRENCH, "fr", None),
        (GERMAN, GERMAN, "de", None),
    ],
)
def test_discourse_detects_checks_the_languages_and_translates(raw, cooked, language, translation):
    async def conversation(client):
        source = (await client.post("/detect", data={"q": raw, "api_key": ""})).json()[0]["language"]
        codes = [each["code"] for each in (await client.get("/languages")).json()]
        if source == "fr" or source not in codes:
            return source, None
        form = {"q": cooked, "source": source, "target": "fr", "format": "html", "api_key": ""}
        return source, (await client.post("/translate", data=form)).json()["translatedText"]

    source, answer = talk(app_for(), conversation)
    assert source == language and (answer is translation or translation in answer)


def test_auto_sends_each_text_to_the_model_of_its_language():
    texts = [ENGLISH, GERMAN, FRENCH, "12 😀", ""]
    _, answer = post(app_for(("de-AT", "fr"), ("en", "fr")), json={"q": texts, "source": "auto", "target": "fr"})
    assert "rouge chien" in answer["translatedText"][0] and "door" in answer["translatedText"][1]
    assert answer["translatedText"][2:] == [FRENCH, "12 😀", ""]
    assert [each["language"] for each in answer["detectedLanguage"][:3]] == ["en", "de-AT", "fr"]
    sure, _, _, wordless, _ = (each["confidence"] for each in answer["detectedLanguage"])
    _, short = post(app_for(), json={"q": "dog", "source": "auto", "target": "fr"})
    assert short["translatedText"] == "chien"
    assert 100 >= sure > 90 > short["detectedLanguage"]["confidence"] > wordless == 0


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"q": GERMAN}, "The text seems to be in German"),
        ({"q": [ENGLISH, RUSSIAN]}, "Text 2 seems to be in Russian"),
        ({"q": f'<p class="the red dog is here">{GERMAN}<script>where is the</script>', "format": "html"}, "German"),
        ({"q": f'<html lang="de"><p>{GERMAN}', "format": "html"}, "German"),
        ({"q": "Bonjour"}, "in no clear language"),  # too short to be passed on as French
        ({"q": "123", "target": "es"}, "auto to es is not supported"),
        ({"q": "dog", "source": "en", "target": "zh-TW"}, "not supported"),
        ({"q": "dog", "source": "en", "target": "zh_Hant"}, "not supported"),
    ],
)
def test_no_answer_is_in_a_wrong_language(fields, error):
    status, answer = post(app_for(("en", "fr"), ("en", "zh")), json={"source": "auto", "target": "fr"} | fields)
    assert status == 400 and error in answer["error"]


def test_a_language_that_the_detector_lacks_is_told_by_its_models_words():
    app, fields = app_for(("bam", "fr")), {"source": "auto", "target": "fr"}
    assert post(app, json=fields | {"q": "red dog garden"})[1]["detectedLanguage"]["language"] == "bam"
    assert post(app, json=fields | {"q": GERMAN})[0] == 400


def test_confidence_and_notices_are_sent_on_request():
    translator, texts = translator_with(seed=1), ["the red dog", "the 你 cat"]
    (wanted,) = translator_with(seed=1).details(texts[:1])
    _, answer = post(build_app([translator]), data=PAIR | {"q": texts[0], "details": "true"})
    assert answer["confidence"] == round(wanted.confidence, 3) < 1
    _, answer = post(app_for(), json=PAIR | {"q": [f"<p>{texts[1]}", "<br>"], "format": "html", "details": True})
    assert 0 <= answer["confidence"][0] <= answer["confidence"][1] == 1
    assert "你" in answer["notices"][0][0] and answer["notices"][1] == []


def upload(client, name, content, **fields):
    return client.post("/translate_file", data=PAIR | fields, files={"file": (name, content)})


@pytest.mark.parametrize(
    ("name", "content", "saved_as", "translation"),
    [
        ("a b.md", b"# Where is the red dog?\n", "a_b.fr.md", b"# Where is the rouge chien?\n"),
        (
            "../..\\../é.html",
            "<p>The red dog".encode("utf-16"),
            "%C3%A9.fr.html",
            "<p>The rouge chien".encode("utf-16"),
        ),
        ("a.md", FRENCH.encode(), "a.fr.md", FRENCH.encode()),
    ],
)
def test_a_file_is_translated_and_downloaded(name, content, saved_as, translation, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    async def conversation(client):
        sent = [await upload(client, name, content, source="auto", api_key="key") for _ in range(2)]
        (first,), (second,) = (response.json().values() for response in sent)
        assert first != second and re.fullmatch(rf"http://127.0.0.1:5000/download_file/\w{{32}}\.{saved_as}", first)
        assert (await upload(client, name, content)).status_code == 403
        assert (await client.get(first, headers={"origin": "http://other.test"})).status_code == 403
        assert (await client.get(f"/download_file/{'0' * 32}.{saved_as}")).status_code == 404
        return await client.get(first)

    response = talk(app_for(api_key="key"), conversation)
    assert response.content == translation and not list(tmp_path.iterdir())
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"] == f"attachment; filename*=utf-8''{saved_as}"


@pytest.mark.parametrize(
    ("name", "content", "fields", "status", "error"),
    [
        ("a.docx", b"PK", {}, 400, "a.docx: .docx files cannot"),
        ("a.md.gz", gzip.compress(b"dog", mtime=0), {}, 400, "a.md.gz is compressed"),
        ("a.md", b"\xff dog", {}, 400, "a.md, line 1"),
        ("a.md", GERMAN.encode(), {"source": "auto"}, 400, "The text seems to be in German"),
        ("a.md", b"dog", {"target": "de"}, 400, "en to de is not"),
        ("a.md", b"dog " * 500, {}, 413, "Invalid request: it exceeds"),
        (None, b"dog", {}, 400, "Invalid request: send the file as an upload"),
    ],
)
def test_a_bad_upload_is_refused(name, content, fields, status, error):
    response = talk(app_for(max_request_bytes=1000), lambda client: upload(client, name, content, **fields))
    assert response.status_code == status and response.json()["error"].startswith(error)


def test_an_upload_cannot_read_the_servers_files(tmp_path):
    (private := tmp_path / "private.txt").write_text("garden")
    unit = '<trans-unit id="1"><source>red &e;</source></trans-unit>'
    content = f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "{private.as_uri()}">]><xliff version="1.2">'
    content += f'<file source-language="en"><body>{unit}</body></file></xliff>'

    async def conversation(client):
        answer = (await upload(client, "a.xliff", content.encode())).json()
        return answer.get("error") or (await client.get(answer["translatedFileUrl"])).text

    assert "garden" not in talk(app_for(), conversation)


def test_a_files_notices_go_to_the_caller_and_not_to_the_log(caplog):
    response = talk(app_for(), lambda client: upload(client, "a.md", "the 你 dog".encode(), details="true"))
    assert "你" in response.json()["notices"][0] and "你" not in caplog.text
    translator_with().translate(["the 你 dog"])
    assert "你" in caplog.text


def test_the_first_upload_of_a_format_is_not_logged_either(caplog, monkeypatch):
    for loaded in (sys.modules, logging.root.manager.loggerDict):
        monkeypatch.delitem(loaded, "hf_rnnsearch.documents.keyed", raising=False)
    stale = '<source>dog</source><oldsource>cat</oldsource><translation type="unfinished">minou</translation>'
    content = f'<TS language="fr"><context><name>A</name><message>{stale}</message></context></TS>'.encode()
    response = talk(app_for(), lambda client: upload(client, "a.ts", content, details="true"))
    assert "minou" not in caplog.text and "minou" in response.json()["notices"][0]


def test_files_are_kept_for_a_time_and_up_to_a_size(monkeypatch):
    monkeypatch.setattr(files, "KEPT_BYTES", 1500)

    async def conversation(client):
        timers = []
        monkeypatch.setattr(asyncio.get_running_loop(), "call_later", lambda *timer: timers.append(timer))
        address = (await upload(client, "a.md", b"dog")).json()["translatedFileUrl"]
        assert (await upload(client, "a.md", b"cat")).status_code == 429
        assert (await client.get(address)).text == "chien"
        ((seconds, expire, *arguments),) = timers
        expire(*arguments)
        return seconds, (await client.get(address)).status_code, (await upload(client, "a.md", b"cat")).status_code

    assert talk(app_for(), conversation) == (1800, 404, 200)
