# Builds and checks every platform's binary, and publishes them on a tag.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  DSH_TELEMETRY_DISABLED: "1"

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: rustup update stable
      - run: bash .ci/run

  build:
    name: build ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { platform: linux-arm64-gnu, target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { platform: linux-x64-musl, target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { platform: linux-arm64-musl, target: aarch64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { platform: darwin-x64, target: x86_64-apple-darwin, runner: macos-15 }
          - { platform: darwin-arm64, target: aarch64-apple-darwin, runner: macos-15 }
          - { platform: win32-x64-msvc, target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { platform: win32-arm64-msvc, target: aarch64-pc-windows-msvc, runner: windows-2025 }
    steps:
      # The core embeds text files, which must be the same bytes on every platform.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: npm ci --ignore-scripts
      - run: rustup update stable
      - run: rustup target add ${{ matrix.target }}
      - name: Build with Zig, which links against an old glibc
        if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          source "$RUNNER_TEMP/zig/bin/activate"
          pip install cargo-zigbuild==0.24.1 ziglang==0.17.1
          npm run build:cross -- ${{ matrix.target }}
          cp npm/${{ matrix.platform }}/*.node .
      - name: Build with the system's own linker
        if: runner.os != 'Linux'
        run: npm run build:core -- --release --target ${{ matrix.target }} -- --locked
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.platform }}
          path: dsh-tool-offload.${{ matrix.platform }}.node
          if-no-files-found: error
      - if: matrix.platform == 'darwin-arm64'
        name: Keep the generated types, which are the same on every platform
        uses: actions/upload-artifact@v4
        with:
          name: types
          path: binding.d.cts
          if-no-files-found: error

  check:
    name: check ${{ matrix.platform }}
    needs: build
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, runner: ubuntu-24.04, image: "node:20-buster-slim" } # glibc 2.28
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm, image: "node:20-buster-slim" }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, image: "node:24-alpine" }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, image: "node:24-alpine" }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64-msvc, runner: windows-2025 }
          - { platform: win32-arm64-msvc, runner: windows-11-arm }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: binary-${{ matrix.platform }}
      - if: matrix.image
        run: docker run --rm --volume "$PWD:/package:ro" ${{ matrix.image }} node /package/scripts/check-core.js
      - if: ${{ !matrix.image }}
        uses: actions/setup-node@v5
        with:
          node-version: 24
      - if: ${{ !matrix.image }}
        run: node scripts/check-core.js

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - uses: actions/download-artifact@v5
        with:
          pattern: binary-*
          merge-multiple: true
          path: binaries
      - uses: actions/download-artifact@v5
        with:
          name: types
      - run: npm ci --ignore-scripts && npm run build:node
      - name: Pack, and check a tag against the manifest
        env:
          TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}
        run: >-
          node scripts/pack-release.js --binaries binaries --out release
          --tag "$TAG" --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [test, check, pack]
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - uses: actions/download-artifact@v5
        with:
          name: release
      - name: Publish the platform packages, then the root that pins them
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#*:}:_authToken" "$NPM_TOKEN"
          version=${GITHUB_REF_NAME#v}
          if [[ $version == *-* ]]; then channel=next; else channel=latest; fi
          for tarball in ./*-{linux,darwin,win32}-*.tgz "./yadsh-dsh-tool-offload-$version.tgz"; do
            name=$(tar -xzOf "$tarball" package/package.json | jq -r .name)
            # So that a run that stopped half way can be repeated.
            if [[ $(npm view "$name@$version" version 2>/dev/null) == "$version" ]]; then continue; fi
            npm publish "$tarball" --provenance --tag "$channel"
          done
