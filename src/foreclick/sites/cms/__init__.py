"""The company's magazine, on Wagtail. This package is also its Django app."""
