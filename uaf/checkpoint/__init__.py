"""Models at rest: config, weights and card, in a folder or on the Hub."""
