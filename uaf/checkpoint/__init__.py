"""Models at rest: config, weights, card, the Hub, and the pretrained encoders that a config names."""
