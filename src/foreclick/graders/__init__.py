"""From a task and the evidence of an attempt to a grade. No grader knows how the end was reached."""
