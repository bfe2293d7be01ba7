"""The rules that every command shares: what a control does, where an agent may go, and what is secret."""
