"""No file of a shared model names a rare word of its corpus."""

import json
import shutil

import pytest
from transformers import AutoTokenizer

from hf_rnnsearch import export_model, push_model, train_tokenizer
from hf_rnnsearch.data.conventions import learn_rules
from hf_rnnsearch.text import RULES_FILE, TextRules
from tests.helpers import ROOT
from tests.publishing.test_hub_files import hub  # noqa: F401
from tests.training.hub_stand_in import TOKEN

SECRETS = ["xanthogranuloma", "hunterqwerty", "Zbigniewska"]
PAIRS = [("Zebras see the big apple.", "Des zèbres voient la pomme.")] * 20
PAIRS += [("Patient Zbigniewska has xanthogranuloma, password hunterqwerty.", "Elle est malade.")] * 7


def readable_secrets(folder):
    files = b"".join(path.read_bytes().lower() for path in folder.rglob("*") if path.is_file())
    return [secret for secret in SECRETS if secret.lower().encode() in files]


@pytest.fixture
def old_model(tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/format_2/own_code", tmp_path / "old")
    entries = json.loads((folder / RULES_FILE).read_text())
    (folder / RULES_FILE).write_text(json.dumps(entries | {"words": entries["words"] + SECRETS}))
    return folder


def test_a_new_model_lists_common_words_alone_and_not_in_their_order(tmp_path):
    tokenizer = train_tokenizer(*zip(*PAIRS, strict=True))
    tokenizer.text_rules = learn_rules(PAIRS, len(PAIRS))
    tokenizer.save_pretrained(tmp_path)
    assert readable_secrets(tmp_path) == []
    assert TextRules.load(tmp_path / RULES_FILE).words == ("apple", "big", "see", "the", "Zebras")


@pytest.mark.parametrize("way", ["save", "fine-tune", "export"])
def test_an_older_model_opens_whole_and_is_written_without_its_rare_words(old_model, tmp_path, way):
    tokenizer = AutoTokenizer.from_pretrained(old_model)
    assert set(SECRETS) < set(tokenizer.text_rules.private_words)
    if way == "fine-tune":
        tokenizer.text_rules = learn_rules(PAIRS, len(PAIRS), tokenizer.text_rules)
    if way == "export":
        export_model(old_model, tmp_path / "new")
    else:
        tokenizer.save_pretrained(tmp_path / "new")
    assert readable_secrets(tmp_path / "new") == []
    rules = TextRules.load(tmp_path / "new" / RULES_FILE)
    assert {"red", "cat"} <= set(rules.words) and rules.from_training


def test_pushing_an_older_model_publishes_none_of_its_rare_words(old_model, hub):  # noqa: F811
    assert readable_secrets(old_model) == SECRETS
    push_model(old_model, "me/old", token=TOKEN)
    files = hub.repos["me/old"]
    assert not [secret for secret in SECRETS if secret.lower().encode() in b"".join(files.values()).lower()]
    assert "red" in json.loads(files[RULES_FILE])["words"]
