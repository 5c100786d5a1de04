# shellcheck shell=bash
# Real CPU builds of the frameworks that workloads are written in. Load this after helpers.
# Each function exports PYTHON, which python_job uses. The environments are kept in the build folder.

# PyPI's PyTorch brings gigabytes of CUDA libraries, so this one is from conda-forge. The environment's programs go last
# on the PATH, where torch.utils.cpp_extension finds ninja: call this before the daemon starts.
need_torch() {
    local version=2.13.0 dir
    dir=$ROOT/build/environments/pytorch-$version
    [ -e "$dir/complete" ] || command -v micromamba >/dev/null || skip "needs micromamba, to install PyTorch"
    mkdir -p "${dir%/*}"
    {
        flock 9
        if [ ! -e "$dir/complete" ]; then
            rm -rf "$dir"
            # The tests' own XDG_CACHE_HOME is thrown away, and the channel's index with it.
            env -u XDG_CACHE_HOME micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge \
                "pytorch=$version=cpu*" python=3.11 ninja numpy pip >&2 || return
            touch "$dir/complete"
        fi
    } 9>"$dir.lock"
    export PYTHON=$dir/bin/python PATH=$PATH:$dir/bin
}

need_jax() {
    PYTHON=$(python_with jax==0.10.2 jaxlib==0.10.2) || return
    export PYTHON
}
