"""Build a general English to French model. Run the same command again to resume.

CORPORA holds the folders `general` and `tatoeba`, as docs/general-model.md describes.
"""

import argparse
import sys
from pathlib import Path

from general.bundling import bundle
from general.mixing import KINDS, VALIDATION, mix_human
from general.stages import STAGES, run_stage
from general.teaching import SUBJECTS, files_of, read_subject

from hf_rnnsearch import InputError
from hf_rnnsearch.cli.main import set_up_process


def build(corpora: Path, work: Path) -> None:
    if not corpora.is_dir():
        raise InputError(f"{corpora} is not a folder. Name the folder of corpora that docs/general-model.md describes.")
    needed = [*(pattern for each in KINDS.values() for pattern in each), *VALIDATION.values()]
    needed += [name for subject in SUBJECTS for name in files_of(subject)]
    if missing := [pattern for pattern in needed if not any(corpora.glob(pattern))]:
        raise InputError(f"{corpora} lacks {', '.join(sorted(missing))}. See docs/general-model.md.")
    for subject in SUBJECTS:  # the teacher's turn comes much later
        if not sum(map(bool, read_subject(corpora, subject))):
            raise InputError(f"{corpora} has no English text for the subject {subject}. See docs/general-model.md.")
    for name in ("mixed", "lessons"):
        (work / name).mkdir(parents=True, exist_ok=True)
    mix_human(corpora, work / "mixed")
    for stage in STAGES:
        run_stage(stage, corpora, work)
    bundle(work / list(STAGES)[-1], work / "bundled")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("work", type=Path, metavar="WORK_DIR", help="gets the pairs, the checkpoints and the models")
    arguments = parser.parse_args()
    set_up_process()
    try:
        build(arguments.corpora, arguments.work.resolve())
    except (InputError, OSError) as error:
        sys.exit(f"general_model.py: error: {error}")
    except KeyboardInterrupt as stop:
        sys.exit(f"Interrupted. {stop}".strip())
