"""Policies. They meet the browser only through `Context` and `Action`."""
