import random

from markdown_it import MarkdownIt

from hf_rnnsearch.views.tables import as_text, table


def test_any_text_stays_one_run_of_text_with_nothing_hidden():
    rng, bits = random.Random(0), [*"ab é中*_`[]()<>!&#|~\\\n\t\u2066\u200b\u202e\ufeff", "&amp;", "http://a.b", "<b>"]
    for _ in range(200):
        text = "".join(["a", *rng.choices(bits, k=8), "a"])
        assert as_text(text).isprintable()
        page = f"{as_text(text)}\n\n{table(['head'], [[as_text(text)]])}"
        parsed = MarkdownIt().enable(["table", "strikethrough"]).parse(page)
        runs = [(child.type, child.content) for token in parsed for child in token.children or []]
        assert runs == [("text", text), ("text", "head"), ("text", text)]
