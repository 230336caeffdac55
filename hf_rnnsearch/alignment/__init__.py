"""From one or two directions to word links, and their error rate."""
