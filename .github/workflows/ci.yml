# Linux runs every check. The other systems run only what needs no Linux: the end-to-end suites
# expect its sandbox, and do not compile on Windows.
name: CI

on:
  push:
    branches: ["**"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      # tests/run unpacks Debian 12's packages.
      image: rust:1.95-bookworm
      # The sandbox's tests make namespaces and mount file systems.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install what tests/run does not
        run: |
          apt-get -qq update
          apt-get -qq install --no-install-recommends python3-pip python3-venv
          rustup component add clippy rustfmt
          # A test makes a reftable repository, for which Debian 12's git is too old.
          micromamba create --yes --quiet --prefix /opt/git --override-channels --channel conda-forge 'git>=2.45'
          ln -s /opt/git/bin/git /usr/local/bin/git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - name: Install from the packaged source
        run: .ci/install

  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup default 1.95
      - run: cargo build --locked
      - name: Review and fix a change
        run: .ci/smoke target/debug/secondlook
      - name: Run the unit tests that start no program
        run: cargo test --locked -p secondlook-syntax -p secondlook-llm -p secondlook-forge

  windows:
    runs-on: windows-2025
    timeout-minutes: 45
    steps:
      # Prompts and fixtures are built into the program, and must keep their line endings.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup default 1.95
      - run: cargo build --locked
      - name: Start the program
        run: target/debug/secondlook.exe --version
      - name: Run the unit tests that start no program
        run: cargo test --locked -p secondlook-syntax -p secondlook-llm -p secondlook-forge
