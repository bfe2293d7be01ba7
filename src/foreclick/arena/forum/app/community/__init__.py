"""What a forum adds to Spirit: groups, sign-ups for outings, and drafts."""
