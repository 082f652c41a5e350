"""Opens files in any format, and gives their rows as lines of fields."""
