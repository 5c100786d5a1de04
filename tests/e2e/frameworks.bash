# shellcheck shell=bash
# Real CPU builds of the frameworks that workloads are written in. Load this after helpers.
# Each function exports PYTHON, which python_job uses.

# The environment's programs go last on the PATH, where torch.utils.cpp_extension finds ninja: call this before the
# daemon starts.
need_torch() {
    local programs
    command -v micromamba >/dev/null || skip "needs micromamba, to install PyTorch"
    programs=$(conda_with_torch) || return
    export PYTHON=$programs/python PATH=$PATH:$programs
}

need_jax() {
    PYTHON=$(python_with_jax) || return
    export PYTHON
}
