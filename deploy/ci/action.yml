# Copy this file to .github/actions/matrixd/action.yml. It needs matrixd installed and running on the runner's host.
name: matrixd
description: Compare a pull request with its merge base for correctness and speed, and fail if the gate does

inputs:
  spec:
    description: The job spec. It must declare the variables base and candidate.
    required: true
  base:
    description: The branch or commit to be merged into. By default the event's base, or what a push replaced.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  candidate:
    description: The commit to measure. By default the pull request's head, or the event's commit.
    default: ${{ github.event.pull_request.head.sha || github.sha }}
  options:
    description: More options for matrixctl submit, one a line and unquoted, such as --set=suite=indexed
    default: ""
  checkout:
    description: The folder of the checkout, where the path of the spec starts
    default: .
  socket:
    description: The daemon's socket, if it is neither the runner's own nor the system's
    default: ""
  artifact:
    description: The name of the uploaded artifact, which must be unique in the run. Empty uploads nothing.
    default: matrixd-report
  token:
    description: "Comments on the pull request, if it has pull-requests: write. Empty posts nothing."
    default: ${{ github.token }}

outputs:
  job:
    description: The job's id, or empty if there is no report
    value: ${{ steps.summary.outputs.job }}
  gate:
    description: pass, fail or incomplete, or empty if the job did not reach its gate
    value: ${{ steps.summary.outputs.gate }}
  artifacts:
    description: The folder that holds the report, the samples, the log, and any profiles and SASS diffs
    value: ${{ steps.measure.outputs.artifacts }}

runs:
  using: composite
  steps:
    # Inputs reach the scripts only as variables, so a branch's name stays text. Only the two steps that comment have
    # the token, and they must name their section alike. The first takes down the last push's result, which would
    # otherwise stand if this runner died.
    - id: announce
      if: inputs.token && github.event.pull_request.number
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        HEAD: ${{ github.event.pull_request.head.sha }}
        SPEC: ${{ inputs.spec }}
        MATRIX: ${{ toJSON(matrix) }}
        OPTIONS: ${{ inputs.options }}
        SOCKET: ${{ inputs.socket }}
        CHECKOUT: ${{ inputs.checkout }}
        ARTIFACT: ${{ inputs.artifact }}
      run: |
        [ -z "$SOCKET" ] || export MATRIX_SOCKET=$SOCKET
        mapfile -t options <<<"$OPTIONS"
        matrix-ci comment --running --pull-request="$NUMBER" --candidate="$HEAD" "$SPEC" \
          --section="$(tr -d '{}"' <<<"${MATRIX#null}")" -- "$CHECKOUT" "$SOCKET" "$ARTIFACT" "${options[@]}" || true

    - id: measure
      shell: bash
      working-directory: ${{ inputs.checkout }}
      env:
        SPEC: ${{ inputs.spec }}
        BASE: ${{ inputs.base }}
        CANDIDATE: ${{ inputs.candidate }}
        OPTIONS: ${{ inputs.options }}
        SOCKET: ${{ inputs.socket }}
      run: |
        [ -z "$SOCKET" ] || export MATRIX_SOCKET=$SOCKET
        artifacts=$(mktemp -d "$RUNNER_TEMP/matrixd.XXXXXX")
        echo "artifacts=$artifacts" >>"$GITHUB_OUTPUT"
        mapfile -t options < <(grep . <<<"$OPTIONS")
        # Only this process is signalled when the run is cancelled, so it must be the one that waits.
        exec matrix-ci submit --base "$BASE" --candidate "$CANDIDATE" --artifacts "$artifacts" "$SPEC" -- "${options[@]}"

    - id: summary
      if: always()
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        ARTIFACTS: ${{ steps.measure.outputs.artifacts }}
        SOCKET: ${{ inputs.socket }}
      run: |
        [ -z "$SOCKET" ] || export MATRIX_SOCKET=$SOCKET
        matrix-ci summary --artifacts "$ARTIFACTS" >>"$GITHUB_STEP_SUMMARY"
        [ -e "$ARTIFACTS/report.json" ] || exit 0
        sed -nE 's/^  "(job|gate)": ("([a-z]+)"|([0-9]+)),?$/\1=\3\4/p' "$ARTIFACTS/report.json" >>"$GITHUB_OUTPUT"

    - id: comment
      if: always() && inputs.token && github.event.pull_request.number
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        HEAD: ${{ github.event.pull_request.head.sha }}
        SPEC: ${{ inputs.spec }}
        MATRIX: ${{ toJSON(matrix) }}
        OPTIONS: ${{ inputs.options }}
        SOCKET: ${{ inputs.socket }}
        CHECKOUT: ${{ inputs.checkout }}
        ARTIFACT: ${{ inputs.artifact }}
        ARTIFACTS: ${{ steps.measure.outputs.artifacts }}
      run: |
        [ -z "$SOCKET" ] || export MATRIX_SOCKET=$SOCKET
        mapfile -t options <<<"$OPTIONS"
        matrix-ci comment --artifacts="$ARTIFACTS" --pull-request="$NUMBER" --candidate="$HEAD" "$SPEC" \
          --section="$(tr -d '{}"' <<<"${MATRIX#null}")" -- "$CHECKOUT" "$SOCKET" "$ARTIFACT" "${options[@]}" || true

    - if: always() && inputs.artifact && steps.summary.outputs.job
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.measure.outputs.artifacts }}
