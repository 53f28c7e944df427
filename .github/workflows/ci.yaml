name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v4
    - uses: mamba-org/setup-micromamba@v2
    - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
    - run: .ci/run

  # The lab runs on Linux alone, so macOS gets the unit tests and a drill in the sandbox.
  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v4
    - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
    - run: cargo test --locked --lib
    - run: cargo run --locked -- drill --auto
