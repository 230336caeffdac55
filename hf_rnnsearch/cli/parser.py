"""An argument parser whose errors are one line."""

import argparse
import sys
from typing import Any, NoReturn


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        print(f"{self.prog}: error: {message}. See {self.prog} --help.", file=sys.stderr)  # the usage runs to pages
        raise SystemExit(2)
