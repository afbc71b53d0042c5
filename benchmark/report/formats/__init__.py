"""Sections as HTML, Markdown, LaTeX and terminal text, and results as CSV."""
