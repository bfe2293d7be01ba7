from foreclick.servers.mcp.session import part_of


def test_the_parts_of_a_tree_fit_their_budget_and_add_up_to_it():
    lines = [f"\t[{number}] link 'Row {number}'" for number in range(500)]
    tree, seen = "\n".join(lines), []
    while len(seen) < len(lines):
        part = part_of(tree, 1000, start=len(seen) + 1)
        seen += [line for line in part.split("\n") if not line.startswith("…")]
        assert len(part) <= 1000
        assert len(seen) == len(lines) or f"start={len(seen) + 1} " in part
    assert seen == lines
    assert part_of(tree, 1000, find="ROW 250").split("\n") == lines[248:253]
    assert len(part_of("x" * 5000, 1000)) <= 1000
