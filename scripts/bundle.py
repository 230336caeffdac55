"""Make a finished English to French run the package's bundled model, and write its card."""

import argparse
import json
import re
import shutil
from pathlib import Path

from hf_rnnsearch import Translator, bundled_model
from hf_rnnsearch.engines.folder import OTHER_FILES, REQUIRED_FILES
from hf_rnnsearch.publishing.privacy import RECIPE_FILE, for_readers
from hf_rnnsearch.training.recipe import read_recipe, recipe_text
from hf_rnnsearch.views.tables import as_text, table

CARDS = Path(__file__).parents[1] / "model_cards"

# What a sentence asks of the model, the sentence, and what is wrong with the output. Check these for new weights.
FAILURES = [
    ("An unknown word", "The invoice comes to 4,387 euros.", "The amount is kept, but the invoice becomes the police"),
    ("A title", "Mrs. Okonkwo flew to Ouagadougou.", "The names are kept, but the title is garbled"),
    ("A telephone number", "Call me at 555-0199.", "It is taken for a time of day"),
    ("A label", "Room 12", "It makes a word up"),
    ("An instruction", "Save changes before closing", "The verb's form is wrong, and an article is missing"),
    ("A rare word", "The mitochondria produce most of the cell's energy.", "Nonsense"),
    ("Two senses", "We sat on the bank of the river.", "A *banque* holds money; this is a *rive*"),
    ("An idiom", "It's raining cats and dogs.", "Word for word"),
    (
        "A long sentence",
        "Although the committee had promised to publish its report before the end of the year, several members who "
        "disagreed with its conclusions refused to sign it.",
        "The sense comes through, but *pubrer* is no word",
    ),
]

USE = """## Use

This model comes with hf-rnnsearch, and its commands use it when no `--model` is given.

```python
from transformers import pipeline

from hf_rnnsearch import bundled_model

print(pipeline("translation", model=bundled_model())("Where is your cat?"))
```

## Limits

**It knows short everyday sentences, and little else.** Half of its training sentences have six words or fewer. It is
for trying the package and for watching attention, not for text that matters. It guesses between *tu* and *vous*, and
between genders. These are its outputs, with beam 5:

{failures}

Its test sentences are as short and plain as its training sentences, though no English sentence is in both. Tatoeba
has no standard split, so the scores below cannot be compared with published ones.

## Credit

It learned only from sentences by the contributors to [Tatoeba](https://tatoeba.org), who offer them under
[CC BY 2.0](https://creativecommons.org/licenses/by/2.0/). The weights are under the package's Apache 2.0 licence. Keep
this credit with them, and with models made from them.

"""

START = """The run continues a model of whole sentences. From a clone, these commands make that model and the corpus:

```sh
rnnsearch train --train_file en-fr.train.tsv.gz --validation_file en-fr.valid.tsv --source_lang en --target_lang fr \\
  --source_vocab_size 6000 --vocab_size 6000 --embedding_size 160 --encoder_hidden_size 160 --hidden_size 320 \\
  --dropout 0.1 --dropout_warmup_epochs 3 --max_tokens 2400 --learning_rate 0.02 --num_train_epochs 5 \\
  --no_protect --no_case_marks --output_dir sentences  # 3,810 steps: an hour on one thread
python scripts/derive.py en-fr.train.tsv.gz en-fr.derived.tsv
python scripts/add_slots.py sentences en-fr.derived.tsv sentences-with-slots
```

`derive.py` uses word links to add words, phrases, headings, and sentences with numbers, placeholders and tags. Then:

"""


def card(run: Path) -> str:
    """The run's own card, with the use and the limits of a bundled model."""
    outputs = Translator.from_pretrained(run).translate(source for _, source, _ in FAILURES)
    rows = [
        [kind, as_text(source), as_text(output), fault]
        for (kind, source, fault), output in zip(FAILURES, outputs, strict=True)
    ]
    use = USE.format(failures=table(["Kind", "English", "Output", "Fault (model-labelled)"], rows))
    own = run / "README.md"
    text, found = re.subn(r"(?s)## Use\n.*?(?=## Scores\n)", lambda _: use, own.read_text(encoding="utf-8"))
    if found != 1:
        raise SystemExit(f"{own} needs one section Use, followed by Scores. Give the folder of a finished run.")
    return text.replace("## Training\n\n", f"## Training\n\n{START}", 1)


def bundle(run: Path) -> None:
    text, folder = card(run), Path(bundled_model())
    folder.mkdir(exist_ok=True)
    for name in REQUIRED_FILES + OTHER_FILES:
        shutil.copyfile(run / name, folder / name)
    for path in (folder / "config.json", folder / "tokenizer_config.json"):
        settings = json.loads(path.read_text(encoding="utf-8"))
        del settings["auto_map"]  # it names the copy of the model's code, which the package makes needless
        path.write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
    (folder / RECIPE_FILE).write_text(recipe_text(for_readers(read_recipe(run))), encoding="utf-8")
    for path in (folder / "README.md", CARDS / f"{folder.name}.md"):
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the run's --output_dir")
    bundle(parser.parse_args().run)
