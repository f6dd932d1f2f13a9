"""The Gradio page, its endpoint and its deployment. No model logic."""
