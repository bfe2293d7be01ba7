"""Actions as real input: the pointer, the keyboard and files."""
