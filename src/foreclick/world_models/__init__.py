"""World models: each says what an action will do, before it is taken."""
