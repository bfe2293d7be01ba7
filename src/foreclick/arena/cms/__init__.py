"""The company's magazine, on Wagtail."""
