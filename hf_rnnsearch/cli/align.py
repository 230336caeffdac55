"""Print the word links of each pair, from counts or from trained models."""

import itertools
import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..alignment.methods import METHODS
from ..runtime.errors import InputError, list_lines
from ..runtime.files import check_output
from ..runtime.streams import write_lines
from ..training.settings.table import ALIGNER_MINUTES
from .options import CORPUS, ONE_MODEL, Once, add_class_option, add_layout_options, layout_options

if TYPE_CHECKING:
    from ..alignment.aligner import Aligner
    from ..alignment.count_aligner import CountAligner
    from ..alignment.lexicon import Lexicon
    from ..data.corpus import Corpus
    from ..text.tokens import Link

# Flags that choose where the links come from, and the others that each of them takes.
_MODES = {
    "model": ("reverse_model", "attention_only"),
    "output_dir": ("train_file", "max_minutes", "attention_only"),
    "counts": (),
    None: ("train_file", "save_counts"),
}

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--input", required=True, help="a file of pairs such as `source ||| target`, or two parallel files", **CORPUS
    )
    parser.add_argument("--output", type=Path, help="the file to write (default: standard output)")
    parser.add_argument("--gold", type=Path, help="a line of true links for each pair, to score against")
    parser.add_argument("--symmetrize", choices=METHODS, help="how to join the two directions (default: agree)")
    parser.add_argument("--lexicon", type=Path, help="also write a TSV file of the linked words, with probabilities")
    parser.add_argument("--train_file", help="the pairs to learn from (default: the input)", **CORPUS)
    parser.add_argument("--save_counts", type=Path, help="a file in which to keep what is learned, for --counts")
    parser.add_argument("--counts", type=Path, action=Once, help="align by this file, and learn nothing")
    parser.add_argument("--output_dir", type=Path, help="train a network for each direction too, and keep them here")
    parser.add_argument("--max_minutes", type=float, help=f"for all that training (default: {ALIGNER_MINUTES})")
    parser.add_argument("--model", **ONE_MODEL)
    parser.add_argument("--reverse_model", action=Once, help="one for the other direction, to join the two")
    parser.add_argument("--attention_only", action="store_true", help="do not use the models' link counts")
    add_layout_options(parser)
    add_class_option(parser)


def _check(arguments: Namespace) -> None:
    given = [name for name, value in vars(arguments).items() if value is not None and value is not False]
    mode = next(name for name in _MODES if name is None or name in given)
    for name in (name for name in given if name != mode and name not in _MODES[mode]):
        needed = [f"--{other}" for other, flags in _MODES.items() if other and name in flags]
        if mode == "model" and name in ("train_file", "output_dir", "max_minutes"):
            raise InputError(f"--{name} is for training an aligner, so it cannot be used with --model.")
        if needed and mode in (None, "output_dir"):
            raise InputError(f"--{name} needs {' or '.join(needed)}.")
        if needed or name in (*_MODES, *_MODES[None]):
            raise InputError(f"--{name} cannot be used with --{mode}. Leave one out.")
    files = [*arguments.input, *(arguments.train_file or ()), *filter(None, [arguments.gold, arguments.counts])]
    outputs = {f"--{name}": getattr(arguments, name) for name in ("output", "lexicon", "save_counts") if name in given}
    for flag, path in outputs.items():
        check_output(path, files, flag)
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise InputError(f"Give {' and '.join(outputs)} different files.")


def _count(arguments: Namespace, corpus: "Corpus") -> "CountAligner":
    from ..alignment.count_aligner import CountAligner
    from ..data.corpus import read_corpus
    from ..data.report import inspect_corpus

    if arguments.counts:
        return CountAligner.load(arguments.counts)
    if arguments.train_file:
        corpus = read_corpus(arguments.train_file, **layout_options(arguments))
        if (report := inspect_corpus(corpus)).dropped:
            logger.info(report)
    aligner = CountAligner.learn(corpus)
    if arguments.save_counts:
        aligner.save(arguments.save_counts)
    return aligner


def _train(arguments: Namespace) -> "Aligner":
    from ..alignment.aligner import Aligner
    from ..data.corpus import read_corpus
    from ..training.aligning import DIRECTIONS, train_aligner

    aligner = train_aligner(
        read_corpus(arguments.train_file or arguments.input, **layout_options(arguments)),
        arguments.output_dir,
        source_lang=arguments.source_lang,
        target_lang=arguments.target_lang,
        max_minutes=ALIGNER_MINUTES if arguments.max_minutes is None else arguments.max_minutes,
        started=getattr(arguments, "started", None),
    )
    if not arguments.attention_only:
        return aligner
    return Aligner.from_pretrained(*(arguments.output_dir / name for name in DIRECTIONS), attention_only=True)


def _load(arguments: Namespace) -> "Aligner":
    from ..alignment.aligner import Aligner
    from ..data.languages import contradicts

    aligner = Aligner.from_pretrained(arguments.model, arguments.reverse_model, attention_only=arguments.attention_only)
    if contradicts(aligner.languages, (arguments.source_lang, arguments.target_lang)):
        source, target = aligner.languages
        raise InputError(f"{arguments.model} translates {source} to {target}. Check --source_lang and --target_lang.")
    return aligner


def _pairs(corpus: "Corpus") -> Iterator[tuple[str, str]]:
    return (("", "") if row.problem else (row.source, row.target) for row in corpus.rows())


def _listed(found: Iterable[list["Link"]], corpus: "Corpus", lexicon: "Lexicon") -> Iterator[list["Link"]]:
    for pair, links in zip(_pairs(corpus), found, strict=True):
        lexicon.add(*pair, links)
        yield links


def run(arguments: Namespace) -> None:
    _check(arguments)

    from tqdm import tqdm

    from ..alignment.lexicon import Lexicon, lexicon_lines
    from ..alignment.pharaoh import evaluate_alignment, format_links, read_gold
    from ..data.corpus import Spooled, read_corpus
    from ..data.report import inspect_corpus

    loaded = None if arguments.model is None else _load(arguments)
    layout = layout_options(arguments, loaded.languages) if loaded else layout_options(arguments)
    corpus = Spooled(read_corpus(arguments.input, **layout))
    report = inspect_corpus(corpus)  # a bad line is found now, not after the training
    gold = arguments.gold and read_gold(arguments.gold, corpus.rows())
    for why, where in report.dropped.items():
        logger.warning(f"{corpus.name}: dropped, {why}: {list_lines(where)}. Each gets a blank line.")
    aligner = loaded or (_train(arguments) if arguments.output_dir else _count(arguments, corpus))
    found, lexicon = aligner.align(_pairs(corpus), arguments.symmetrize), Lexicon()
    found = _listed(found, corpus, lexicon) if arguments.lexicon else found
    found, scored = itertools.tee(found) if gold else (found, iter(()))
    rows = report.pairs + sum(map(len, report.dropped.values()))
    quiet = arguments.output is None and sys.stdout.isatty()
    write_lines(map(format_links, tqdm(found, "Aligning", rows, leave=False, disable=quiet or None)), arguments.output)
    if arguments.lexicon:
        write_lines(lexicon_lines(lexicon), arguments.lexicon)
    if gold:
        scores = evaluate_alignment(scored, *gold)
        print("AER {aer:.2f}, precision {precision:.2f}, recall {recall:.2f}".format(**scores), file=sys.stderr)
