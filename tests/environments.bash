# shellcheck shell=bash
# Other projects' packages, for the tests and the linters. Each set is installed once, in build/environments, and
# several processes may ask for it at the same time.

ENVIRONMENTS=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/build/environments

# The tests start Python thousands of times. A version manager's python3 is a script in front of a slower build, and
# without bytecode every start compiles what it imports.
use_quick_python() {
    unset PYTHONDONTWRITEBYTECODE
    if /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        PATH=/usr/bin:$PATH
    fi
}

# Usage: environment INSTALLER REQUIREMENT...
# Prints the folder that has those packages. If there is none, it first runs `INSTALLER FOLDER REQUIREMENT...`.
environment() {
    local requirements=${*:2} dir
    dir=$ENVIRONMENTS/${requirements//[^A-Za-z0-9.]/-}
    mkdir -p "$ENVIRONMENTS"
    {
        flock 9
        if [ ! -e "$dir/complete" ]; then
            rm -rf "$dir"
            # A test's own XDG_CACHE_HOME is thrown away, and the downloads with it.
            (unset XDG_CACHE_HOME && "$1" "$dir" "${@:2}" >&2) || return
            touch "$dir/complete"
        fi
    } 9>"$dir.lock"
    echo "$dir"
}

install_pip() {
    python3 -m venv "$1" && "$1/bin/pip" install --quiet --no-compile "$2"
}

# One pip serves every environment. Few of their modules are ever imported, so none is compiled ahead.
install_with_pip() {
    local pip
    pip=$(environment install_pip 'pip>=22.3') || return
    python3 -m venv --without-pip "$1" && "$pip/bin/pip" --python "$1/bin/python" install --quiet --no-compile "${@:2}"
}

install_with_micromamba() {
    micromamba create --quiet --yes --no-pyc --override-channels --channel conda-forge --prefix "$@"
}

# Usage: unpack_from_debian FOLDER PACKAGE FILE
# Takes one file from a package, whose installation would start a service.
unpack_from_debian() {
    mkdir "$1" && cd "$1" && apt-get download -qq "$2" && dpkg-deb --fsys-tarfile ./*.deb | tar -x "./$3" && rm ./*.deb
}

# Usage: python_with REQUIREMENT...
# Prints the interpreter of an environment that has those packages.
python_with() {
    local dir
    dir=$(environment install_with_pip "$@") && echo "$dir/bin/python"
}

# Usage: conda_with REQUIREMENT...
# Prints the folder of programs of an environment that has those packages from conda-forge. It needs micromamba.
conda_with() {
    local dir
    dir=$(environment install_with_micromamba "$@") && echo "$dir/bin"
}

python_with_tables() {
    python_with awkward==2.15.1 pandas==3.1.2 polars==2.2.0 pyarrow==27.0.0 scipy==1.17.1 xarray==2026.9.0
}

python_with_pytest_plugins() {
    python_with pytest==9.2.0 pytest-benchmark==5.3.1 pytest-codspeed==5.1.0 pytest-cov==7.1.0 pytest-randomly==5.1.0 \
        pytest-timeout==2.4.0 pytest-xdist==3.9.0
}

python_with_nvdisasm() {
    python_with nvidia-cuda-nvdisasm==13.5.76
}

python_with_jax() {
    python_with jax==0.10.2 jaxlib==0.10.2
}

# PyPI's PyTorch brings gigabytes of CUDA libraries.
conda_with_torch() {
    conda_with 'pytorch=2.13.0=cpu*' python=3.11 ninja numpy
}

python_with_uv() {
    python_with uv==0.14.0
}

# Prints the folder that has apptainer.
conda_with_apptainer() {
    conda_with apptainer=1.4.5
}

install_smallest_image() {
    local image=$1/image
    install_with_micromamba "$1" --no-deps "${@:2}" &&
        mkdir -p "$image"/{bin,lib,lib64,etc,tmp,var/tmp,proc,sys,dev} &&
        cp -a "$1"/*/sysroot/lib64/{ld-*,libc[.-]*,libdl*,libm[.-]*,libpthread*,librt*} "$image/lib64" &&
        cp -a "$1"/lib/lib{readline,tinfo}.so.* "$image/lib" && cp "$1/bin/bash" "$image/bin" &&
        ln -s bash "$image/bin/sh" && touch "$image"/etc/{passwd,group}
}

# Prints a folder that has bash and glibc 2.17, and nothing else.
smallest_image() {
    local dir
    dir=$(environment install_smallest_image sysroot_linux-64=2.17 bash=5.2.37 readline=8.3 ncurses=6.6) && echo "$dir/image"
}

install_with_debootstrap() {
    local mirror packages=${*:3}
    # shellcheck disable=SC2016 # apt's variable
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    PATH=$PATH:/usr/sbin debootstrap --variant=minbase --include="${packages// /,}" "$2" "$1" "$mirror"
}

# Prints a folder that has Debian 11, whose glibc is 2.31, with compilers and Python. It needs root and debootstrap.
debian_image() {
    environment install_with_debootstrap bullseye g++ libbenchmark-dev libunwind8 python3-venv
}
