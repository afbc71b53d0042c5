"""What is done with a finished run: heat maps, and scoring new cases."""
