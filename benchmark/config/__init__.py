"""Recipes, budgets and overrides as plain configs. Nothing here imports torch."""
