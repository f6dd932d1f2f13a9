"""Inputs to results: the predictor, the vote, events, and the export formats."""
