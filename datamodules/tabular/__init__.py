"""Tables as people save them: CSV, TSV and xlsx to rows of text, and text to values."""
