"""The Hugging Face Hub, for whatever is kept there: models, encoders, data and Spaces."""
