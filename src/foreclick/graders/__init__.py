"""Graders: from a task and an episode's evidence to a grade. No grader knows how the end was reached.

To add a kind of check, define it in `core/checks.py` and add it to a union at that file's end. Then write a
function that says why it fails, or returns "": one on the answer goes in `answers.py` and is called from
`Graders._answer_failure` in `grade.py`, and one on the page or the data is a case of `state.state_failure`.
"""
