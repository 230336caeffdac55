"""The training loss with its derivatives written out. It equals that of the plain model, and is faster."""
