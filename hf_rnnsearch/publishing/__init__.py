"""What leaves this package: cards, uploads to the Hub, averaged models and exported folders."""
