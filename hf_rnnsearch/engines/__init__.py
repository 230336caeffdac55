"""What runs a network for the text layer: ONNX Runtime, or torch. The protocol is `text.engine.Engine`."""
