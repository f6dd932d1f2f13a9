"""The fixed first step of a stream, outside the network: a file for each kind. See docs/streams.md."""
