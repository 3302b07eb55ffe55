"""Find, align and track faces."""
