"""Writes a number in the target language's convention, with the same value: `1,500.5` is `1 500,5` in French."""

from collections.abc import Callable, Sequence

import regex

from .numerals import BEFORE_SCALE, CLOCK_12, CURRENCY_NAMES, MONTH, ORDINAL, clock_time
from .rules import TextRules
from .spans import Span

_NO_BREAK, _NARROW = "\u00a0", "\u202f"


def _by_language(languages: dict[str, str]) -> dict[str, str]:
    return {code: value for value, codes in languages.items() for code in codes.split()}


# The decimal mark and then the mark of thousands, from Unicode's CLDR. A saved model must run without Babel.
SEPARATORS = _by_language(
    {
        ".,": "am ar bn cy en ga gd gu ha he hi ig ja km kn ko mg ml mn mr ms mt my ne pa si so sw ta te th ug ur "
        "yi yo zh zu es-do es-gt es-hn es-mx es-ni es-pa es-pe es-pr es-sv es-us",
        ",.": "az bs ca da de el es eu fo fy hr id is it jv lb ln lo mk nl pt ro rw sl sr su tr vi wo",
        f",{_NO_BREAK}": "af be bg br cs et ff fi gl ht hu hy ka kk ky lt lv nb nn no pl ru sk sq sv tg tk tt uk uz "
        "en-za es-cr fr-ca pt-pt",
        f",{_NARROW}": "eo fr",
        ".'": "de-ch de-li it-ch",
    }
)
_ORDINALS = _by_language(
    {
        "{}e": "fr nl",
        "{}.": "bs cs da de et eu fi fo hr hu is lv nb nn no pl sk sl sr tr",
        "{}.º": "es gl pt",
        "{}º": "it",
        "{}:e": "sv",
        "{}-й": "ru uk",
        "第{}": "ja zh",
        "제{}": "ko",
        "{}th": "en",
    }
)
_CURRENCY_LAST = _by_language(
    {"last": "bg ca cs da de el es et fi fr hr hu is it lt lv pl ro ru sk sl sr sv uk vi pt-pt"}
)
_ALSO_24_HOURS = ("de", "it", "es", "ja", "zh")  # beside the languages with a decimal comma

_ENGLISH = ("st", "nd", "rd", "th")
_AMOUNT = regex.compile(r"\.?[0-9]++(?:[.,'’\p{Zs}][0-9]++)*+")
_PRICE = regex.compile(r"(?P<sign>[-+−]?)(?P<currency>\p{Sc})(?P<amount>[0-9][0-9.,\p{Zs}]*)")
_IP_ADDRESS = regex.compile(r"(?:[12]?\d?\d\.){3}[12]?\d?\d")
_ARGUMENT = regex.compile(r"\$\d")  # as in a shell
_CURRENCY = regex.compile(rf"[A-Z]{{0,3}}[{''.join(CURRENCY_NAMES)}](?=\d)")
_MONTH_BEFORE, _MONTH_AFTER = regex.compile(rf"(?r){MONTH} (?:the )?"), regex.compile(rf" (?:of )?{MONTH}(?!\w)")
_PARTICLE = regex.compile(r"(?ri)\b(?:de |l[ae] |d['’])")  # that belongs to a name, as in "Ana de Armas"
_UNTIL = regex.compile(r" ?(?:to|and|or|until|till|[–-]) ?")
_BARE_HOUR = regex.compile(r"(?:1[0-2]|0?[1-9])(?:[:.][0-5]\d)?")

# "2.5" is a label, and no quantity, after these words or a name, or in a sentence about versions.
_LABEL_BEFORE = regex.compile(
    r"(?r)(?:\b(?i:v|ver|no|fig|figure|table|section|chapter|article|paragraph|clause|item|rule|step|page|part|annex"
    r"|room|gate|platform|exercise|level|build|model|chapitre|paragraphe|point)s?\.?|[§#]|\w\W{1,2}\p{Lu}[\w+#]*+"
    r"(?<!EUR|USD|GBP|CHF|CAD|AUD|JPY|ECU|day))\s"
)
_VERSIONS = regex.compile(r"(?i)\b(?:version|upgrad|downgrad|updat|releas|install|firmware)")
_TIME = regex.compile(r"(?<=\b(?i:at|until|from|by|between) (?:\d\d?\.\d\d (?:to|and) )?)(?:[01]?\d|2[0-3])\.[0-5]\d")
_MEASURE_AFTER = regex.compile(
    r"\s?[%°\p{Sc}]|[\s-](?:per|[mb]illi|trillion|thousand|dollar|euro|pound|cent|kilo|met[er]{2}|lit[er]{2}|gram|ton|mile"
    r"|inch|f[eo]{2}t|degree|times|second|minute|hour|day|week|month|year|point|star|(?:[kcm]?[mgl]|[KMGT]B)\b)"
)


def _entry(table: dict[str, str], language: str) -> str:
    """That of the region if it has one, and else of the language."""
    return table.get(language) or table.get(language.partition("-")[0], "")


def _separators(language: str, learned: dict[str, str], side: str) -> str:
    """The decimal mark and that of thousands: the language's, unless its corpus has others. Nothing if neither says."""
    usual, learned_thousands = _entry(SEPARATORS, language), learned.get(f"{side}_thousands")
    decimal, thousands = usual[:1], usual[1:]
    if learned_thousands and not (learned_thousands.isspace() and thousands.isspace()):
        thousands = learned_thousands
        decimal = {",": ".", ".": ","}.get(thousands, decimal)
    decimal = learned.get(f"{side}_decimal", decimal)
    return decimal and decimal + (_NO_BREAK if thousands in ("", decimal) else thousands)


def is_label(span: Span, sentence: str, after_name: bool = False) -> bool:
    """Whether a number such as `3.11` names a version, a section or a time. `1,500` and `0.125` never do."""
    whole, _, fraction = span.text.partition(".")
    if not (whole.isdigit() and fraction.isdigit()) or len(fraction) > 2 or _MEASURE_AFTER.match(sentence, span.end):
        return False
    return bool(
        after_name
        or _follows_label(span, sentence)
        or _TIME.match(sentence, span.start)
        or _VERSIONS.search(sentence, max(0, span.start - 200), span.end + 200)
    )


def _follows_label(span: Span, sentence: str) -> bool:
    return _LABEL_BEFORE.match(sentence, max(0, span.start - 40), span.start) is not None


def _follows_month(span: Span, sentence: str) -> bool:
    return _MONTH_BEFORE.match(sentence, 0, span.start) is not None


def _code(language: str | None) -> str:
    return (language or "").replace("_", "-").lower()


class Localiser:
    """Gives a sentence's numbers their `translation`. Where a convention is unknown, a number stays as it is."""

    def __init__(self, rules: TextRules, source_language: str | None, target_language: str | None) -> None:
        source, target, learned = _code(source_language), _code(target_language), rules.separators
        self._language, self._locale = target.partition("-")[0], target
        self._source_language = source.partition("-")[0]
        self._keeps_currency = "currency" in rules.kept
        self._source, self._target = _separators(source, learned, "source"), _separators(target, learned, "target")
        if self._source:  # any mark but the decimal one may part thousands
            decimal = regex.escape(self._source[0])
            self._quantity = regex.compile(
                rf"(?P<groups>[1-9]\d{{0,2}})(?:[^\d{decimal}](?P<groups>\d{{3}}))++(?:{decimal}(?P<fraction>\d++))?"
                rf"|(?P<groups>0|[1-9]\d*+|){decimal}(?P<fraction>\d++)"
            )

    def trim(self, span: Span, line: str, knows: Callable[[str], bool]) -> None:
        """Take out what only seems part of a number: the German "am", or a currency that the network will move."""
        if span.text.isdigit():
            return
        ordinal, currency = ORDINAL.fullmatch(span.text), _CURRENCY.match(span.text)
        if self._source_language == "en" and ordinal and ordinal["suffix"] not in _ENGLISH:
            span.kind = "code"  # as in "room 2e"
        elif self._source_language not in ("", "en") and span.text.endswith(" am"):
            span.end -= len(" am")
        elif currency and not self._keeps_currency and BEFORE_SCALE.match(line, span.end) and knows(currency[0]):
            span.start, span.currency = span.start + currency.end(), currency[0]
        span.text = line[span.start : span.end]

    def localise(self, sentence: str, spans: Sequence[Span], has_words: bool = True) -> None:
        """`spans` are all those of the sentence, in order."""
        name_ends = {span.end for span in spans if span.kind in ("name", "code") and span.role == "word"}
        for previous, span in zip([None, *spans], spans, strict=False):
            if span.kind == "name" and self._language == "fr":
                span.sets_elision = not _PARTICLE.match(sentence, 0, span.start)
            if span.kind != "number":
                continue
            ordinal = ORDINAL.fullmatch(span.text)
            if ordinal or span.text == "1":
                span.is_day = bool(_follows_month(span, sentence) or _MONTH_AFTER.match(sentence, span.end))
            if ordinal or span.is_day:
                span.translation = self._ordinal(ordinal["digits"] if ordinal else span.text, span)
            elif span.text.isdigit():
                continue
            elif time := CLOCK_12.fullmatch(span.text):
                span.translation = self._times(time, span, previous, sentence)
            elif span.role == "time" or is_label(span, sentence, span.start - 1 in name_ends or not has_words):
                span.translation = span.text
            else:
                span.translation = self._amounts(span.text, bool(BEFORE_SCALE.match(sentence, span.end)))

    def _ordinal(self, digits: str, span: Span) -> str:
        form, last = _entry(_ORDINALS, self._locale), int(digits[-2:])
        if self._language == self._source_language or (span.text == digits and self._language != "fr"):
            return ""
        if self._language == "fr" and digits == "1":
            form = "{}er"
        elif span.is_day and form != "{}.":
            form = form and "{}"
        elif self._language == "en" and last // 10 != 1:
            form = {1: "{}st", 2: "{}nd", 3: "{}rd"}.get(last % 10, form)
        elif self._language == "sv" and last // 10 != 1 and last % 10 in (1, 2):
            form = "{}:a"
        return form.format(self._amounts(digits, False) or digits)

    def _times(self, time: regex.Match[str], span: Span, previous: Span | None, sentence: str) -> str:
        """By the 24-hour clock, as is an hour that leads up to it: "3-5 pm", or "from 3 to 5 pm"."""
        if not (_entry(SEPARATORS, self._locale).startswith(",") or self._language in _ALSO_24_HOURS):
            return ""
        hour, minutes = clock_time(time["last"])
        hour = hour % 12 + (12 if time["meridiem"] in "pP" else 0)

        def earlier(text: str) -> str:
            start, start_minutes = clock_time(text)
            return self._time((hour - (hour - start) % 12) % 24, start_minutes)

        if time["first"]:
            return earlier(time["first"]) + time["dash"] + self._time(hour, minutes)
        is_range = (
            previous and _BARE_HOUR.fullmatch(previous.text) and _UNTIL.fullmatch(sentence, previous.end, span.start)
        )
        if previous and is_range and not (_follows_month(previous, sentence) or _follows_label(previous, sentence)):
            written = earlier(previous.text)  # the network adds "o'clock" to a bare number, if it wants one
            previous.translation = regex.match(r"\d+", written)[0] if previous.text.isdigit() else written
        return self._time(hour, minutes)

    def _time(self, hour: int, minutes: str) -> str:
        if self._language == "fr" and ":" not in minutes:
            return _NO_BREAK.join([str(hour), "h", minutes] if minutes.strip("0") else [str(hour), "h"])
        return f"{hour}:{minutes or '00'}" + (f"{_NO_BREAK}Uhr" if self._language == "de" else "")

    def _amounts(self, text: str, is_scaled: bool) -> str:
        """Each amount of a number, a range or a list. If one does not read as an amount, all stay as they are."""
        source, target = self._source, self._target
        if not source or not target or source == target or ":" in text or text[0] == "#" or _IP_ADDRESS.fullmatch(text):
            return ""
        amounts = {amount: self._quantity.fullmatch(amount) for amount in _AMOUNT.findall(text) if not amount.isdigit()}
        if not all(amounts.values()):
            return ""

        def rewritten(amount: regex.Match[str]) -> str:
            if not (parts := amounts.get(amount[0])):
                return amount[0]
            whole = target[1].join(parts.captures("groups")) or "0"
            return whole + target[0] + parts["fraction"] if parts["fraction"] else whole

        written = _AMOUNT.sub(rewritten, text)
        moves_currency = _entry(_CURRENCY_LAST, self._locale) and target[0] == "," and not is_scaled
        if moves_currency and (price := _PRICE.fullmatch(written)) and not _ARGUMENT.fullmatch(text):
            return f"{price['sign']}{price['amount']}{_NO_BREAK}{price['currency']}"
        return written
