"""`python -m hf_rnnsearch` is `rnnsearch`."""

from .cli.main import main

raise SystemExit(main())
