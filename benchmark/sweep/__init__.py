"""Recipes and data sets to jobs, and jobs to run folders."""
