"""Word links from counts or from attention, and their error rate."""
