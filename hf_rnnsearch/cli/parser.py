"""An argument parser whose errors are one line."""

import argparse
import sys
from typing import Any, NoReturn


class _Store(argparse.Action):
    """As argparse's own, which would keep the last in silence, but a corpus that is given twice is refused."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        is_corpus = self.dest.endswith("_file") or self.dest in ("input", "gold", "glossary", "memory")
        before = getattr(namespace, self.dest, None)
        if is_corpus and before not in (None, value):
            parser.error(f"{flag} is given twice. Join the files into one; two parallel files follow one {flag}")
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.register("action", None, _Store)

    def error(self, message: str) -> NoReturn:
        print(f"{self.prog}: error: {message}. See {self.prog} --help.", file=sys.stderr)  # the usage runs to pages
        raise SystemExit(2)
