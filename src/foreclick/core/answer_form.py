"""What an agent is told about answers. The words are the same for every task, so they give nothing away."""

IMPOSSIBLE = "N/A"  # The answer that `report_infeasible` stands for.

ANSWER_FORM = (
    "Answer with the value alone, such as a number, a name or a list with commas, and with no sentence or "
    "working. Write more only if the goal asks for a text. If it asks for nothing, leave the answer empty. "
    f"If the goal cannot be met, answer {IMPOSSIBLE} or use report_infeasible."
)
RESTATE = f"Please restate your answer. Your next answer is final. {ANSWER_FORM}"
