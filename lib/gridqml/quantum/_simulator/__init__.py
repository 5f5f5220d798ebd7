"""The fast simulator: closed forms and state vectors, with their own gradients."""
