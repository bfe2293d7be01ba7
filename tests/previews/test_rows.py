from foreclick import Change, Changes
from foreclick.previews.rows import describe_rows


def test_rows_are_named_with_their_short_values_and_no_time_or_secret():
    before = {"name": "Ann", "staff": 0, "password": "a", "seen": None, "notes": "", "group": 3}
    after = before | {
        "staff": 1,
        "password": "b",
        "seen": "2025-06-02 09:00",
        "notes": "x" * 99,
        "group": None,
    }
    gone = [Change(table="posts", before={"title": f"Post {at}"}, after=None) for at in range(50)]
    assert describe_rows(Changes.of([Change(table="users", before=before, after=after), *gone])) == (
        "Among the rows, it deletes posts 'Post 0', 'Post 1', 'Post 2', 'Post 3', …; "
        "updates users 'Ann' (staff: 0 to 1, group: 3 to empty)."
    )
    assert describe_rows(Changes.of([Change(table="likes", before=None, after={"id": 1})])) == ""
