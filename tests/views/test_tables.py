import random

from markdown_it import MarkdownIt

from hf_rnnsearch.views.tables import as_text


def test_any_text_stays_one_run_of_text_with_nothing_hidden():
    rng, bits = random.Random(0), [*"ab é中*_`[]()<>!&#|~\\\n\t\u2066\u200b\u202e\ufeff", "&amp;", "http://a.b", "<b>"]
    for _ in range(200):
        text = "".join(["a", *rng.choices(bits, k=8), "a"])
        assert as_text(text).isprintable()
        _, inline, _ = MarkdownIt().parse(as_text(text))
        assert [(child.type, child.content) for child in inline.children] == [("text", text)]
