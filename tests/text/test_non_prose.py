"""What is not plainly words and punctuation is kept, whatever its syntax."""

import random
import shutil
import subprocess

import pytest
from transformers import pipeline

from hf_rnnsearch import InputError, Translator, bundled_model, export_model
from hf_rnnsearch.text import masking
from hf_rnnsearch.text.marks import readable
from hf_rnnsearch.text.spans import find_spans
from tests.helpers import run_python
from tests.server.test_serve import PAIR, post
from tests.text.engines import NO_SLOTS, RULES, Babbling, Scripted, layer_for, translate

LAYER = layer_for()
SYNTAXES = [
    *("$_GET['a b']", r"\cite[p. 5]{knuth}", "((name))", "M-x", "1e-5", "*|FNAME|*", "<@U123>"),
    *(":name", ":Name", "%first_name%", "%<name>s", "%{name}", "#{user.name}", "%Ln", "%L1", "@{name}", "@:a.b"),
    *(
        "$t(common.book)",
        '$t(key, {"count": 2})',
        "{{count, number}}",
        "{0,choice,0#no|1#one}",
        "{0:{width}}",
        "{0:N2}",
    ),
    *("%0:s", "%[2]s", "%,d", "%1$tY", "~a", "$HOME", "${a:-b c}", "$(date +%s)", "$?", "$NAME$", "__name__", "[name]"),
    *("{{ user.name | upper }}", "{% url 'home' %}", "<%= name %>", "<?php echo $x ?>", "[[Main Page]]", "<file name>"),
    *(r"\alpha", r"\ref{fig:a}", "$x + y$", r"\(a b\)", r"C:\new\table", "~/bin", "./run.sh", ".gitignore", "*.txt"),
    *(
        "Ctrl+S",
        "Ctrl+Shift+S",
        "Ctrl + C",
        "Ctrl-X",
        "⌘S",
        "@sam.lee",
        "#red-dog",
        ":heart:",
        ":+1:",
        "C++",
        "src/main",
    ),
    *(
        "open()",
        "max(a, b)",
        "a[0]",
        "key=red",
        'title="red dog"',
        "std::open",
        "dog->cat",
        "--out=<dir>",
        "!important",
    ),
]
ORDINARY = "U.S. e-mail R&D Ph.D. i.e. file(s) w/o it's 'tis and/or Note:this his/her red,dog well--it pre- [sic] (s)he"


def texts_of(line, **options):
    return [span.text for span in find_spans(line, **options)]


@pytest.mark.parametrize("kept", SYNTAXES)
def test_any_syntax_is_one_span_and_survives_any_output(kept):
    for line in (f"I saw {kept} here.", f"I saw ({kept}), yes.", f'"{kept}" is here', f"Open {kept}."):
        assert texts_of(line, is_word=RULES.words.__contains__) == [kept]
        for seed in range(5):
            assert translate(LAYER, Babbling(LAYER, seed), line).text.count(kept) == 1


@pytest.mark.parametrize("rules", [RULES, NO_SLOTS, None])
def test_so_does_a_syntax_that_nobody_has_listed(rules):
    rng, layer = random.Random(0), layer_for(rules)
    for seed in range(200):
        left, middle, right = ("".join(rng.choices("%$@#^=+\\", k=rng.randrange(3))) for _ in range(3))
        kept = f"{left or '^'}red{middle}dog{right}"
        assert kept in translate(layer, Babbling(layer, seed), f"I saw {kept} in the garden.").text


def test_ordinary_text_is_left_to_the_network():
    assert texts_of(ORDINARY, is_word=lambda _: True) == []
    assert texts_of("See (2)(a), or K.3(e).") == ["(2)(a)", "K.3(e)"]
    line = "l'iPhone, {name}'s mid-1990s 36-year-old %d-day Error:%s Name*"
    assert texts_of(line) == ["iPhone", "{name}", "1990", "36", "%d", "%s", "*"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Open [the file](https://a.org/b_(c)) here.", ["Open <open1> the file<close1> here."]),
        ("I saw [b]the[/b] __red dog__ here.", ["I saw <open1> the<close1> <open2> red dog<close2> here."]),
        ("{% if a < b %}Yes{% else %}Open it{% endif %}", ["Yes", "Open it"]),
        (
            "I have a dog|I have :count new messages|We have it",
            ["I have a dog", "I have <number1> new messages", "We have it"],
        ),
    ],
)
def test_the_words_within_markup_are_translated(text, shown):
    engine = Scripted(LAYER)
    assert translate(LAYER, engine, text).text == text
    assert list(map(readable, engine.given)) == shown


@pytest.mark.parametrize("split", [True, False])
def test_lines_neither_merge_nor_vanish(split):
    layer = layer_for(split=split)
    engine = Scripted(layer, lambda text: ["" if text == "cat" else "yes"])
    assert translate(layer, engine, "red\ndog,\r\ncat\u2028the door").text == "yes\nyes,\r\ncat\u2028yes"


def test_the_check_sees_what_the_finder_missed(monkeypatch):
    monkeypatch.setattr(masking, "find_spans", lambda *_: [])
    text = "I saw {name} here."
    assert translate(LAYER, Scripted(LAYER, lambda _: ["I saw name.", text]), text).text == text
    (notice,) = translate(LAYER, Scripted(LAYER, lambda _: ["I saw name here."]), text).notices
    assert "lacks the source's '{', '}'" in notice.message


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
def test_msgfmt_accepts_the_directives_of_any_output(tmp_path):
    directives = {
        "java": ["{0,choice,0#no|1#one}", "{1,number,#.##}"],
        "object-pascal": ["%0:s", "%1:d"],
        "python-brace": ["{0:{width}}", "{a.b[0]}"],
        "java-printf": ["%,d", "%s", "%tY"],
        "c": ["%'d", "%-*.*f", "%s", "%%"],
        "ruby": ["%<name>s", "%{other}"],
        "qt": ["%L1", "%2"],
        "sh": ["$name", "${other}"],
        "scheme": ["~a", "~d"],
    }
    entries = ['msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n']
    for flag, each in directives.items():
        source = f"I saw {' and the '.join(each)} here."
        for seed in range(10):
            # Any order, and the words are lost.
            engine = Scripted(LAYER, lambda text, seed=seed: [" ".join(random.Random(seed).sample(text.split(), 4))])
            output = translate(LAYER, engine, source).text
            entries.append(f'#, {flag}-format\nmsgctxt "{seed}"\nmsgid "{source}"\nmsgstr "{output}"\n')
    (tmp_path / "a.po").write_text("\n".join(entries), encoding="utf-8")
    done = subprocess.run(["msgfmt", "--check-format", "a.po"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("protect", [True, False])
def test_keep_protects_the_users_own_patterns(protect):
    layer = layer_for(keep=["red dog", "garden", "x*"], protect=protect)
    for seed in range(30):
        output = translate(layer, Babbling(layer, seed), "I saw the red dog in the garden.").text
        assert "red dog" in output and "garden" in output


def test_a_match_of_keep_does_not_cut_a_span():
    (sentence,) = layer_for(keep=["dog", r"red \d"]).read("I saw www.dog.org and red 1.5 here.").sentences
    assert [span.text for span in sentence.masked.spans] == ["www.dog.org", "red 1.5"]


def test_keep_reaches_every_way_in(command, tmp_path, monkeypatch):
    apps = []
    monkeypatch.setattr("hf_rnnsearch.server.running.run_app", lambda app, _: apps.append(app))
    text, keep = "I like my cat and your dog.", ["my cat", "d.g"]
    export_model(bundled_model(), tmp_path / "out", keep=keep)
    command("serve", "--port", 0, "--keep", keep[0], "--keep", keep[1])
    for output in (
        post(apps[0], json=PAIR | {"q": text})[1]["translatedText"],
        command("translate", "--keep", keep[0], "--keep", keep[1], text)[1],
        pipeline("translation", model=bundled_model())(text, keep=keep)[0]["translation_text"],
        run_python("translate.py", cwd=tmp_path / "out", text=text.encode()),
    ):
        assert "my cat" in output and "dog" in output and "like" not in output
    with pytest.raises(InputError, match=r"keep takes regular expressions; got '\('"):
        Translator.from_pretrained(bundled_model(), keep="(")


@pytest.mark.parametrize("unit", ["a 👍 ", "a<b>", "%s ", "Zq  ", "(a) "])
def test_no_sentence_has_more_spans_than_can_be_weighed(unit):
    line = LAYER.read(f"See {unit * 500}it.")
    assert max(len(each.masked.spans + each.masked.brackets) for each in line.sentences) <= 60
