"""All that translating with finished ONNX graphs needs. `rnnsearch export` ships this package, and `text` with it.

It imports nothing else of hf-rnnsearch, and only the libraries that an exported folder's requirements name.
"""
