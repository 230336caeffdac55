"""The one way in which a file is replaced: not until the new one is whole."""

import errno
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError

# What a saved model or a checkpoint is made of.
MODEL_FILES = (
    *("*config.json", "*tokenizer.json", "text_rules.json", "*.safetensors", "*.py", "README.md", "recipe.yaml"),
    *("run.json", "trainer_state.json"),
)
_SAVED = (*MODEL_FILES, "*.pt", "*.pth")
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_STREAM = re.compile("/dev/(std|fd/)|/proc/")  # may lead to a file that the shell has opened


def check_output(output: Path | None, inputs: Iterable[str | os.PathLike[str]] = (), flag: str = "--output") -> None:
    """Refuse an `output` that cannot be written, or that is one of the `inputs`."""
    if output is None:
        return
    if output.is_dir():
        raise InputError(f"{flag} {output} is a folder. Give a file.")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} for {flag}. Create it first.")
    if output.exists() and any(Path(path).exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{flag} would overwrite the input, {output}. Choose another file.")
    real = output.resolve()
    if real.exists() and (real.parent / "source_tokenizer.json").exists() and any(map(real.match, _SAVED)):
        raise InputError(f"{flag} would overwrite a file of the model in {real.parent}. Choose another file.")


@contextmanager
def naming_errors(name: str | os.PathLike[str]) -> Iterator[None]:
    """Make a failed write, as on a full disk, say what was being written. The system's own error does not."""
    try:
        yield
    except OSError as error:
        if error.errno in _WRITE_ERRORS and error.filename is None:
            error.filename = os.fspath(name)
        raise
    except Exception as error:  # `safetensors` and `tokenizers` only quote the system's error
        if (quoted := re.search(r"\(os error (\d+)\)", str(error))) and (number := int(quoted[1])) in _WRITE_ERRORS:
            raise OSError(number, os.strerror(number), os.fspath(name)) from error
        raise


def _new_beside(path: Path) -> Path:
    """A new file such as `out.partial.txt`, or `out.partial-2.txt` if that exists. Writers go by its extension."""
    for attempt in itertools.count(1):
        number = f"-{attempt}" if attempt > 1 else ""
        partial = path.with_name(f"{path.stem[:60]}.partial{number}{path.suffix}")
        with suppress(FileExistsError):
            partial.touch(exist_ok=False)
            break
    return partial


@contextmanager
def replacing(file: str | os.PathLike[str], keep_partial: bool = False) -> Iterator[Path]:
    """Give a path to write to, which becomes `file` if all goes well. A device or a pipe is written directly."""
    if (path := Path(file)).exists() and (not path.is_file() or _STREAM.match(str(path))):
        with naming_errors(path):
            yield path
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    target = path.resolve()  # a link stays a link
    try:
        partial = _new_beside(target.with_suffix(path.suffix))
    except OSError as error:
        error.filename = str(path)  # the name that the caller knows
        raise
    try:
        if target.exists():
            shutil.copymode(target, partial)
        with naming_errors(path):
            yield partial
            with partial.open("ab") as written:
                os.fsync(written.fileno())
        partial.replace(target)
    except BaseException:
        if not keep_partial:
            partial.unlink(missing_ok=True)
        raise
