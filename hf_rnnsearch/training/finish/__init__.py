"""From trained weights to a finished folder, with its length penalty, shortlist and card. See `finishing.finish`."""
