"""Learns the two vocabularies from a corpus."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from ..model.tokenization_rnnsearch import SPECIAL_TOKENS, RNNSearchTokenizer
from ..runtime.errors import InputError, whole_text
from ..text.marks import CASE_MARKS, JOINER, JOINER_PLACE, MARK_PLACES
from ..text.spans import UNSPACED
from ..text.tokens import SPACE as _SPACE
from .conventions import MIN_USES, learn_kinds

Tokenization = Literal["bpe", "word", "char", "letter", "symbol"]

_BY_WORDS: tuple[Tokenization, ...] = "bpe", "word"
_WHOLE = "word", "symbol"  # never cut into pieces
_SPECIALS = list(SPECIAL_TOKENS.values())
_UNKNOWN, _END = SPECIAL_TOKENS["unk_token"], SPECIAL_TOKENS["eos_token"]

# A space becomes "▁" on the token after it, so decoding restores the spacing of raw and of tokenised text alike.
# No-break and ideographic spaces are part of a language's typography, and stay as they are.
_WHITESPACE = r"[^\S\u00a0\u202f\u3000]+"
_BESIDE_SPACE = re.compile(r"\s\s")
# Joiners belong to their word, and so do the escapes of Moses-tokenised text ("l&apos;").
_LETTER = r"(?:[\p{L}\p{M}\p{N}\u200c\u200d]|&#?\w+;)"
_SPACED_LETTER = f"(?:(?![{UNSPACED}]){_LETTER})"
# The units that no token crosses. In a script without spaces, a "word" is one character.
_UNITS = {
    "bpe": rf"{_SPACE}?(?:{_LETTER}+|\X)",
    "word": rf"{_SPACE}?(?:{_SPACED_LETTER}+(?:-{_SPACED_LETTER}+)*|\X)",
    "char": ".",
    "letter": ".",
    "symbol": f"{_SPACE}?[^{_SPACE}]+",
}
_SAMPLE = 2000  # the first pairs, which show the habits of the corpus
# From a large corpus, subwords are learned on one in so many uses of each word that this many are left for a token.
_WORDS_A_TOKEN, _USUAL_SIZE = 60, 8000


class _Form(NamedTuple):
    """How a tokenizer cuts text, whatever its vocabulary."""

    kind: Tokenization = "bpe"
    lowercase: bool = False
    marks: bool = False
    joins: bool = False


def train_tokenizer(
    sources: Iterable[str],
    targets: Iterable[str],
    tokenization: Tokenization = "bpe",
    *,
    target_tokenization: Tokenization | None = None,
    source_vocab_size: int = 8000,
    vocab_size: int = 8000,
    min_frequency: int | None = None,
    lowercase: bool = False,
    case_marks: bool = False,
    joiners: bool = False,
    shared_vocabulary: bool = False,
) -> RNNSearchTokenizer:
    """Learn a source and a target vocabulary, reading each side once.

    Args:
        sources: Source sentences.
        targets: Target sentences.
        tokenization: `"bpe"` for subwords, `"word"`, `"char"`, `"letter"` for characters with their accents and Hangul
            syllables taken apart (a target keeps them whole), or `"symbol"` for whatever spaces separate.
        target_tokenization: The target's, if it differs.
        source_vocab_size: The most source tokens, the four special ones included. A small corpus gives fewer.
        vocab_size: The same for the target.
        min_frequency: How often a word or merge must occur to be kept: by default 1 for words and 8 for merges.
            Without it, a corpus of a million words or more is sampled, which is faster.
        lowercase: Whether the tokenizer lowercases both sides. The model then writes only lower case.
        case_marks: Whether subwords are lowercased and followed by a mark, so that "Open" and "open" share theirs.
        joiners: Whether, with case marks, a word after a sign shares them too, as in "l'eau" or "(open)".
        shared_vocabulary: Whether to learn one vocabulary from both sides, of the target's kind and size.
    """
    kinds = tokenization, target_tokenization or tokenization
    for kind in kinds:
        if kind not in get_args(Tokenization):
            raise InputError(f"tokenization must be one of {', '.join(get_args(Tokenization))}; got {kind!r}.")
    chosen: list[Tokenization] = [kinds[0], "char" if kinds[1] == "letter" else kinds[1]]
    if shared_vocabulary and kinds[0].replace("letter", "char") != chosen[1]:
        raise InputError(
            f"shared_vocabulary needs one kind of token; got {kinds[0]} and {kinds[1]}. "
            "Leave it out, or give one tokenization for both sides."
        )
    sides = [(whole_text(text, f"Sentence {n}") for n, text in enumerate(side, 1)) for side in (sources, targets)]
    samples = [list(itertools.islice(side, _SAMPLE)) for side in sides]
    texts = [itertools.chain(sample, rest) for sample, rest in zip(samples, sides, strict=True)]

    def learn(texts: Iterable[str], sample: list[str], option: str, size: int, kind: Tokenization) -> Tokenizer:
        marks = case_marks and not lowercase and kind == "bpe" and _is_mostly_lower_case("".join(sample))
        return _train(iter(texts), option, size, _Form(kind, lowercase, marks, marks and joiners), min_frequency)

    if shared_vocabulary:
        source = target = learn(itertools.chain(*texts), samples[0] + samples[1], "vocab_size", vocab_size, chosen[1])
    else:
        source = learn(texts[0], samples[0], "source_vocab_size", source_vocab_size, chosen[0])
        target = learn(texts[1], samples[1], "vocab_size", vocab_size, chosen[1])
    tokenizer = RNNSearchTokenizer(source_tokenizer_object=source, tokenizer_object=target)
    tokenizer.text_rules = learn_kinds(list(zip(*samples, strict=False)))
    return tokenizer


def relearned(old: Tokenizer, texts: Iterable[str]) -> Tokenizer:
    """A vocabulary of the same kind for another language."""
    size = max(old.get_vocab_size(), _USUAL_SIZE)
    return _train(texts, "The model's vocabulary size", size, _form_of(old) or _Form())


def _form_of(tokenizer: Tokenizer) -> _Form | None:
    steps, is_whole = _steps(tokenizer), isinstance(tokenizer.model, models.WordLevel)
    kinds = [kind for kind in get_args(Tokenization) if is_whole == (kind in _WHOLE)]
    forms = itertools.starmap(_Form, itertools.product(kinds, *3 * [(False, True)]))
    return next((form for form in forms if _steps(_untrained(form)) == steps), None)


def _steps(tokenizer: Tokenizer) -> list[bytes | None]:
    return [
        step and step.__getstate__()
        for step in (tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.post_processor)
    ]


def _is_mostly_lower_case(text: str) -> bool:
    """Marks are of no use in a text with no capitals, or with little else."""
    return 0 < sum(map(str.isupper, text)) < sum(map(str.islower, text)) / 2


def words_of(text: str) -> list[str]:
    """Parts of a text whose subwords or words, one after another, are the text's own."""
    kept = "\u00a0" in text or "\u202f" in text or "\u3000" in text  # these are stripped from a text's ends alone
    return [text] if _SPACE in text or (kept and _BESIDE_SPACE.search(text)) else text.split(" ")


def is_by_words(tokenizer: Tokenizer) -> bool:
    """Whether it cuts text as this module's subword and word tokenizers do, so that `words_of` holds for it."""
    form = _form_of(tokenizer)
    return bool(form and form.kind in _BY_WORDS) and len(tokenizer.get_added_tokens_decoder()) == len(_SPECIALS)


def _characters(words: Iterable[str], tokenizer: Tokenizer) -> set[str]:
    found, words = set[str](), iter(words)
    while some := list(itertools.islice(words, 1000)):
        found.update(tokenizer.normalizer.normalize_str(" ".join(some)).replace(" ", _SPACE))
    return found


def _thinned(counts: Counter[str], every: int) -> Iterator[str]:
    """One in `every` uses of each word. What a word has left over goes to the next, so rare words get their share."""
    left = 0
    for word, count in counts.items():
        uses, left = divmod(left + count, every)
        # A call for each use would cost more than the use. Only an ordinary word reads the same beside itself.
        yield from [" ".join([word] * uses)] if word.isprintable() and _SPACE not in word else [word] * uses


def _untrained(form: _Form) -> Tokenizer:
    kind, lowercase, marks, joins = form
    tokenizer = Tokenizer((models.WordLevel if kind in _WHOLE else models.BPE)(unk_token=_UNKNOWN))
    # NFC, never NFKC, which would turn the superscripts of "tʰ" into plain letters.
    composing = normalizers.NFD() if kind == "letter" else normalizers.NFC()
    steps = [composing, normalizers.Replace(Regex(_WHITESPACE), " "), normalizers.Strip()]
    steps += [normalizers.Replace(Regex(JOINER_PLACE), f"{JOINER} ")] if joins else []
    steps += [normalizers.Replace(Regex(place), mark) for mark, place in MARK_PLACES if marks]
    tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Lowercase()] if lowercase or marks else steps)
    spaces = pre_tokenizers.Metaspace(_SPACE, prepend_scheme="never" if kind in ("char", "letter") else "always")
    units = Regex(f"{_UNITS[kind]}{JOINER}?" if joins else _UNITS[kind])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([spaces, pre_tokenizers.Split(units, "isolated")])
    unknown_word = [decoders.Replace(_UNKNOWN, _SPACE + _UNKNOWN)] if kind in _WHOLE else []
    joining = [decoders.Replace(Regex(f"{JOINER} ?"), "")] if joins else []
    tokenizer.decoder = decoders.Sequence(
        [*unknown_word, decoders.Replace(_SPACE, " "), decoders.Fuse(), *joining, decoders.Strip(" ", left=1)]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        f"$A {_END}", special_tokens=[(_END, _SPECIALS.index(_END))]
    )
    return tokenizer


def _train(texts: Iterable[str], option: str, size: int, form: _Form, min_frequency: int | None = None) -> Tokenizer:
    if size <= len(_SPECIALS):
        raise InputError(f"{option} must be above {len(_SPECIALS)}, the number of special tokens; got {size}.")
    tokenizer = _untrained(form)
    common = {"special_tokens": _SPECIALS, "show_progress": False, "vocab_size": size}
    if form.kind in _WHOLE:
        trainer = trainers.WordLevelTrainer(min_frequency=min_frequency or 1, **common)
    else:
        alphabet, every = set(CASE_MARKS * form.marks + (JOINER,) * form.joins), 1
        if form.kind == "bpe" and min_frequency is None:
            counts = Counter(itertools.chain.from_iterable(map(words_of, texts)))
            every = max(1, counts.total() // (_WORDS_A_TOKEN * max(size, _USUAL_SIZE)))
            texts = _thinned(counts, every)
            alphabet |= _characters(counts, tokenizer) if every > 1 else set()
        # A piece with few uses gets a poor embedding. This floor also fits the vocabulary to a small corpus.
        min_uses = -(-(min_frequency or MIN_USES) // every)
        trainer = trainers.BpeTrainer(
            min_frequency=max(min_uses, min(every, 2)), initial_alphabet=sorted(alphabet), **common
        )
    tokenizer.train_from_iterator(texts, trainer)

    if (needed := tokenizer.get_vocab_size()) > size:
        raise InputError(
            f"{option} is {size}, but that side's {needed - len(_SPECIALS)} different characters and the special "
            f"tokens need {needed} entries. Raise {option} to at least {needed}."
        )
    return tokenizer
