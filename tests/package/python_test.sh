#!/usr/bin/env bash
# python_test.sh CONVOY CMAKE_OPTION...: pip makes a wheel from a git URL, and tests/python and
# tests/pytorch run on that. With the main build's options, ccache has most of the objects.
# shellcheck source=tools/setup/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/setup/common.sh"
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"

# The environments hold other people's packages alone, and are kept until what they need changes.
environments=$cache/test-python
mkdir -p "$environments"
# Or each of the tests' many processes would compile SciPy and scikit-learn again.
unset PYTHONDONTWRITEBYTECODE
version=$(python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')

# kept NAME MAKER PACKAGE...: MAKER FOLDER PACKAGE... makes it, unless that was done before.
kept() {
  local folder=$environments/$1 wanted="$version ${*:2}"
  (
    flock 9
    [[ $(cat "$folder/wanted" 2>/dev/null) != "$wanted" ]] || exit 0
    rm -rf "$folder"
    "$2" "$folder" "${@:3}"
    echo "$wanted" >"$folder/wanted"
  ) 9>"$folder.lock"
}

from_pypi() {
  python3 -m venv "$1"
  quietly "$1/bin/python" -m pip install --no-compile "${@:2}"
}

from_conda_forge() {
  quietly micromamba create --yes --no-pyc --prefix "$1" --override-channels --channel conda-forge \
    "python=$version" "${@:2}"
}

# declared TABLE KEY: prints that list of pyproject.toml.
declared() {
  python3 -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)[sys.argv[1]][sys.argv[2]], sep="\n")' "$@" <"$root/pyproject.toml"
}

# pip's own environment for a build has a new path each time, on which ccache would miss.
mapfile -t packages < <(declared build-system requires)
kept build from_pypi "${packages[@]}"
pip=("$environments/build/bin/python" -m pip)
CMAKE_ARGS=${*:2} CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) \
  quietly "${pip[@]}" wheel --no-deps --no-build-isolation "git+$(source_repository)"
quietly "${pip[@]}" install --no-deps --target site ./convoy-*.whl
export PYTHONPATH=$work/site

mapfile -t packages < <(sed -n '/; extra ==/!s/^Requires-Dist: //p' site/convoy-*/METADATA)
kept newest from_pypi "${packages[@]}" pytest pandas mpi4py pyarrow treelite xgboost-cpu
python=$environments/newest/bin/python
cp -r "$root"/tests/{python,pytorch} "$root"/examples/*.py .
says 0 'all five agree' hiding "$root" -- "$python" workloads.py
# Nor does a wheel with CUDA need NVIDIA's libraries, if they have a folder of their own.
cuda=$(ldd "$1" | awk '$1 ~ /^liboptional-cudart/ { optional = 1 } $1 ~ /^libcudart/ { path = $3 }
                       END { if (optional && path ~ /cuda.*\/libcudart/) print path }')
[[ -z $cuda ]] || says 0 'all five agree' hiding "$root" "$(dirname "$cuda")" -- "$python" workloads.py
c++ -shared -fPIC -o late_stream.so "$root/tests/package/late_stream.cpp"
LATE_STREAM=$work/late_stream.so CONVOY_PROGRAM=$1 CONVOY_STORED=$root/tests/stored \
  "$python" -m pytest -q python

# With the oldest NumPy that Convoy takes. PyPI's PyTorch brings gigabytes of NVIDIA's libraries.
if command -v micromamba >/dev/null; then
  kept pytorch from_conda_forge 'pytorch>=2.10[build=cpu_generic*]' numpy=1.26 scipy pytest
else
  kept pytorch from_pypi 'torch>=2.10' 'numpy==1.26.*' scipy pytest
fi
python=$environments/pytorch/bin/python
# A graph from the compiler's cache would have the gradients of an earlier run.
TORCHINDUCTOR_CACHE_DIR=$work/inductor TORCHINDUCTOR_VEC_ISA_OK=1 "$python" -m pytest -q pytorch
says 0 'the losses agree' "$python" graph_attention.py --nodes 400 --epochs 10
