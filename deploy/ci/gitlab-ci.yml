# A job for .gitlab-ci.yml. It needs a runner with the shell executor, on a host where matrixd is running.
# To comment on the merge request, it needs the masked variable GITLAB_TOKEN: an access token with the scope api.
benchmarks:
  tags: [matrixd]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # A new push cancels this job, and with that its job in the queue.
  interruptible: true
  variables:
    GIT_SUBMODULE_STRATEGY: recursive
  script:
    - >-
      matrix-ci comment --running --pull-request "$CI_MERGE_REQUEST_IID"
      --candidate "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" || true
    # In a merged results pipeline, CI_COMMIT_SHA is a merge commit and not the branch's own.
    - >-
      exec matrix-ci submit benchmarks/job.yaml --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --candidate "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
  after_script:
    - mkdir -p matrix-artifacts
    - matrix-ci summary >matrix-artifacts/summary.md
    - >-
      matrix-ci comment --pull-request "$CI_MERGE_REQUEST_IID"
      --candidate "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" || true
  artifacts:
    when: always
    expose_as: Benchmark report
    paths: [matrix-artifacts/]
