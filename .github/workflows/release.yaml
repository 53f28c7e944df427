name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  build:
    strategy:
      matrix:
        include:
        - {runner: ubuntu-22.04, platform: linux-x86_64}
        - {runner: ubuntu-22.04-arm, platform: linux-aarch64}
        - {runner: macos-15-intel, platform: macos-x86_64}
        - {runner: macos-15, platform: macos-aarch64}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v4
    - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
    - run: cargo build --locked --release
    - name: Check the version and play a drill
      run: |
        test "$(target/release/synchold --version)" = "synchold ${GITHUB_REF_NAME#v}"
        target/release/synchold drill --auto
    - name: Pack
      env:
        PLATFORM: ${{ matrix.platform }}
      run: |
        name=synchold-$GITHUB_REF_NAME-$PLATFORM
        mkdir "$name"
        cp -R target/release/{synchold,kubectl-synchold} LICENSE README.md CHANGELOG.md contrib "$name"
        "$name/synchold" man --out "$name/man/man1"
        tar -czf "$name.tar.gz" "$name"
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ matrix.platform }}
        path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
    - uses: actions/download-artifact@v4
      with:
        merge-multiple: true
    - name: Draft the release
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.repository }}
      run: |
        sha256sum -- *.tar.gz > SHA256SUMS
        gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
