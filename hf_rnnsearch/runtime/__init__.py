"""All that translating with finished ONNX graphs needs. `rnnsearch export` ships this package, and `text` with it.

It imports nothing else of hf-rnnsearch, and only the libraries that an exported folder's requirements name.
"""

import os

# By default ONNX Runtime keeps a device id and uploads usage events. It reads this once, when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
