"""Results in, plotly figures out, as plain dictionaries: for the page and the report."""
