"""`accelerate launch scripts/train.py ARGS` is `rnnsearch train ARGS`."""

import sys

from hf_rnnsearch.cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    raise SystemExit(main())
