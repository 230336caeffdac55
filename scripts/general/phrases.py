"""Cuts instructions and headings out of running text, since the corpora have few of either.

A teacher misreads such a fragment, so it is asked within a frame that is then taken off both sides: it translates
"You peel the potatoes." for "Peel the potatoes.", and "We see the side effects." for "Side effects".
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import regex

from .mixing import Pair, in_one_style

_PER_VERB = 40  # instructions, so that the commonest verbs do not take the teacher's time
_NEGATED, _JOINED = 0.08, 0.2  # the shares of the instructions that forbid, and that are given in twos

_DETERMINER = "the|an?|your|my|his|her|their|our|its|this|these|those|some|each|every|all|any|no"
_PLACE = "in|on|at|into|onto|from|with|without|for|under|behind|before|after|through|across|around|along|over|near"
_LINK = "and|or|but|that|which|who|when|where|while|because|if|as|so|until|since"
_AUXILIARY = "is|are|was|were|be|been|am|has|have|had|do|does|did|can|could|will|would|shall|should|must|may|might"
_OTHER = "of|to|by|about|between|than|not|i|you|he|she|it|we|they|me|him|us|them|what|how|there|even|other|same|most"
_GRAMMAR = f"{_DETERMINER}|{_PLACE}|{_LINK}|{_AUXILIARY}|{_OTHER}"
_PLAIN_WORD = rf"(?!(?:{_GRAMMAR})\b)[a-z]+"
_BEFORE_VERB = "to|can|could|will|would|should|must|not|n't|please|I|you|we|they"

_AFTER_CUE = regex.compile(rf"(?:{_BEFORE_VERB}) ({_PLAIN_WORD})\b")
_PREDICATE = regex.compile(
    rf"(?<=(?P<cue>{_BEFORE_VERB})? )(?P<verb>[a-z]+) "
    rf"(?P<rest>(?:(?:up|down|out|off|away|back) )?(?:(?P<place>{_PLACE}) )?(?:{_DETERMINER}|it|them)"
    rf"(?: (?!(?:{_LINK}|{_AUXILIARY})\b)[a-z\d-]+){{0,7}})(?=[.,;!?](?: |$)| (?:{_LINK}) )"
)
_DANGLING = regex.compile(rf"\b(?:{_DETERMINER}|{_PLACE}|of|to|by|between)$")
_OWNER = regex.compile(r"\b(?:my|his|their|our)\b")
_NOUN_PHRASE = regex.compile(
    rf"\b(?:[Tt]he|an?|your) ({_PLAIN_WORD}(?: of| {_PLAIN_WORD})? {_PLAIN_WORD})"
    rf"(?=[.,;:?]| (?:{_PLACE}|of|is|are|was|were) )"
)

_DO = regex.compile(r"Vous (?:(?P<object>le|la|les|lui|leur|nous|vous) )?(?P<verb>\w+)(?P<rest> .+)\.")
_DO_NOT = regex.compile(r"Vous (n(?:e |')(?:\w+ )?(?P<verb>\w+) pas\b.*)\.")
_FIRST_VERB = regex.compile(r"(\p{Lu}\p{Ll}*ez|Faites|Dites) [^?]*$")
_AUXILIARIES = {"avez", "allez", "devez", "étiez", "pouvez", "savez", "voulez"}
_WE_SEE = regex.compile(r"(?:Nous (?:voyons|constatons|observons)|On (?:voit|constate)) (?:les? |la |l')([^.,:]+)\.")
_WORD = regex.compile(r"\p{L}+")


def _verb_forms(texts: Sequence[str]) -> dict[str, str]:
    """The verb of each regular form. A word is a verb if it follows "to", "will" or the like, and has an -ing form."""
    words, forms = set(chain.from_iterable(map(_WORD.findall, texts))), dict[str, str]()
    cued = Counter(chain.from_iterable(map(_AFTER_CUE.findall, texts)))
    for verb, _ in reversed(cued.most_common()):  # so that "hoping" is left with "hope", and not "hop"
        for stem in (verb.removesuffix("e"), verb + verb[-1]):
            if len(verb) > 2 and f"{stem}ing" in words:
                forms |= dict.fromkeys([verb, f"{stem}ing", f"{stem}ed".replace("yed", "ied"), f"{stem}ed"], verb)
    return forms


def instructions(texts: Sequence[str]) -> Iterator[str]:
    """Verbs with their objects, each as a sentence about "You"."""
    forms, found, rng = _verb_forms(texts), defaultdict[str, set[str]](set), random.Random(0)
    for match in (match for text in texts for match in _PREDICATE.finditer(text, overlapped=True)):
        if (verb := forms.get(match["verb"])) and not _DANGLING.search(match["rest"]):
            is_noun = match["verb"] == verb and not match["cue"]
            is_passive = match["verb"].endswith("ed") and match["place"]
            if not (is_noun or is_passive):
                found[verb].add(_OWNER.sub("your", match["rest"]))
    for verb, objects in found.items():
        for each in rng.sample(sorted(objects), min(len(objects), _PER_VERB)):
            yield f"You {'do not ' * (rng.random() < _NEGATED)}{verb} {each}."


def headings(texts: Sequence[str]) -> Iterator[str]:
    """Noun phrases of two or three words that occur more than once, each in a sentence."""
    counts = Counter(chain.from_iterable(map(_NOUN_PHRASE.findall, texts)))
    return (f"We see the {phrase}." for phrase, count in counts.items() if count > 1)


PHRASES = {"instructions": instructions, "headings": headings}


def _imperatives(french: Sequence[str], words: set[str]) -> set[str]:
    """The forms with `vous` that are both imperative and present: the regular ones, and those that begin sentences."""
    found = {match[1].lower() for text in french if (match := _FIRST_VERB.match(text))}
    found |= {f"{word[:-1]}z" for word in words if word.endswith("er")}
    return (found | {f"{word[:-1]}ssez" for word in words if word.endswith("ir")}) - _AUXILIARIES


def _unframed(english: str, french: str, verbs: set[str]) -> Pair | None:
    if english.startswith("We"):
        return (english[:-1].removeprefix("We see the "), match[1]) if (match := _WE_SEE.fullmatch(french)) else None
    forbids = (order := english[:-1].removeprefix("You ")).startswith("do not ")
    if not (match := (_DO_NOT if forbids else _DO).fullmatch(french)) or match["verb"] not in verbs:
        return None
    return order, match[1] if forbids else "-".join(filter(None, match.group("verb", "object"))) + match["rest"]


def _capitalised(english: str, french: str) -> Pair:
    return english[0].upper() + english[1:], french[0].upper() + french[1:]


def without_frames(pairs: Iterable[Pair], human_french: Sequence[str]) -> Iterator[Pair]:
    """Those in which the teacher kept the frame, and made up no word."""
    words = {word for text in human_french for word in _WORD.findall(text.lower())}
    words |= (verbs := _imperatives(human_french, words))
    orders, rng = [], random.Random(0)
    for english, french in pairs:
        if (pair := _unframed(*in_one_style(english, french), verbs)) and words.issuperset(
            _WORD.findall(pair[1].lower())
        ):
            if english.startswith("You"):
                orders.append(pair)
            else:
                yield _capitalised(*pair)
    for english, french in orders:
        yield _capitalised(f"{english}.", f"{french}.")
        if rng.random() < _JOINED:
            first = rng.choice(orders)
            yield _capitalised(f"{first[0]} and {english}.", f"{first[1]} et {french}.")
