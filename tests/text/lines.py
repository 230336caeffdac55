"""Random lines whose spans are known, and a check that knows nothing of how the product finds them."""

import re
from collections import Counter
from xml.etree import ElementTree

ORDINARY = ["the", "red", "dog", "is", "in", "garden", "I", "saw", "it", "Tom", "open", "the file"]
UNNUMBERED = ["%s", "%d", "%@", "{}", "%.2f"]
SPANS = [
    *("147.35", "7:45", "$19.99", "2026-03-08", "007", "https://example.org/a_b?c=1&d=2", "www.example.net/red-car"),
    *("help@example.com", "%1$s", "%(count)d", "{name}", "{{user}}", "{n, plural, one {# x} other {# y}}", "%L1"),
    *("&amp;", "&#233;", "<br/>", '<img src="a.png"/>', "👍", "👩‍👩‍👧", "🇫🇷", "Łóź", "中文", "→", "\ufdd0"),
]
PAIRS = [("<b>", "</b>"), ("<i>", "</i>"), ('<a href="x.html">', "</a>"), ("(", ")"), ("[", "]"), ("«", "»")]


def random_line(rng, depth=0):
    """A line, and the spans in it in order."""
    parts, spans = [], []
    for _ in range(rng.randint(1, 6 - 2 * depth)):
        draw = rng.random()
        if draw < 0.15 and depth < 2:
            (opening, closing), (inner, inside) = rng.choice(PAIRS), random_line(rng, depth + 1)
            parts.append(opening + inner + closing)
            spans += [opening, *inside, closing] if opening[0] == "<" else inside
        elif draw < 0.55:
            spans.append(rng.choice(SPANS + UNNUMBERED))
            parts.append(spans[-1])
        else:
            parts.append(rng.choice(ORDINARY))
        parts.append(rng.choice([" "] * 9 + [", ", ". ", "! ", "\t", " \n\n"]))
    return "".join(parts[:-1]) + rng.choice(["", ".", "?"]) * (depth == 0), spans


_ANY = re.compile("|".join(map(re.escape, sorted({*SPANS, *UNNUMBERED, *sum(PAIRS[:3], ())}, key=len, reverse=True))))


def assert_spans_survive(line, spans, output):
    found = _ANY.findall(output)
    assert Counter(found) == Counter(spans), (line, output)
    assert [s for s in found if s in UNNUMBERED] == [s for s in spans if s in UNNUMBERED], (line, output)
    ElementTree.fromstring(f"<p>{''.join(span for span in found if span[0] == '<')}</p>")
    for match in _ANY.finditer(output):  # no digit or address has grown
        before, after = output[: match.start()], output[match.end() :]
        if match[0][-1].isdigit():
            assert not re.match(r"\d", after), (line, output)
        if match[0][0].isdigit():
            assert not re.search(r"\d$", before), (line, output)
        if match[0].startswith(("http", "www")):
            assert not re.match(r"[\w/]", after), (line, output)
