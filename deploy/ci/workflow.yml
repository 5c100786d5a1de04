# Copy this file to .github/workflows/, and action.yml to .github/actions/matrixd/.
name: Benchmarks

on: pull_request

permissions:
  contents: read
  pull-requests: write # for the comment

# A new push cancels the run before it, and with that its job in the queue.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare:
    # A job runs the pull request's code on your host. A fork can edit this line, so also require approval for forks'
    # runs in the repository's settings.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - uses: ./.github/actions/matrixd
        with:
          spec: benchmarks/job.yaml
          options: |
            --priority=1
