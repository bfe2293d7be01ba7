name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian, because Ubuntu's chromium is a snap and has no headless shell.
    container:
      image: python:3.11-bookworm
      # An init reaps the browsers' processes, and Chromium needs more shared memory than the default.
      options: --init --shm-size=2g
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
