"""What goes into a store and what is derived from it: imports, splits, questions and exports."""
