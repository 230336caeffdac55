"""When this package began to be imported. Importing takes seconds, which a time budget must count."""

import time

IMPORT_BEGAN = time.monotonic()
