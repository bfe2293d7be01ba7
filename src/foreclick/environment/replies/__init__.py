"""A page as a language model is told of it: short lines, only what is new, and no more than a limit."""
