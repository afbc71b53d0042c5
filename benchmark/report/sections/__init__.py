"""What the report says, as format-free tables and paragraphs."""
