"""From a case's own pixels to a model's input."""
