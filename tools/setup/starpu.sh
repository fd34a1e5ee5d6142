# shellcheck shell=bash
# Finds or builds StarPU 1.4. Debian 12's own package is 1.3, without CUDA or FxT.

# shellcheck source=tools/setup/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

starpu_tarball_name=starpu_1.4.7+dfsg.orig.tar.gz
starpu_tarball_sha256=3e310ee8742307fec981ca0d83f14a974507f47f5ba589041c9aaf6d0b93b250

# Downloads Debian 13's source package from the machine's own mirror, through a private source
# list that leaves the system's apt state alone.
fetch_starpu() {
  local work=$cache/download mirror
  # shellcheck disable=SC2016 # apt expands these, not the shell
  local format='$(REPO_URI)'
  mirror=$(apt-get indextargets --no-release-info --format "$format" 'Created-By: Packages' \
    "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" 'Component: main' 2>/dev/null |
    head -n 1) || true
  [[ -n $mirror ]] ||
    die "no Debian mirror is configured to fetch StarPU from; set CONVOY_STARPU_TARBALL to a" \
      "StarPU 1.4 source tarball, or PKG_CONFIG_PATH to an installed one"

  say "fetching the source of StarPU 1.4.7"
  rm -rf "$work"
  mkdir -p "$work"/{lists/partial,cache,parts}
  # The pinned checksum vouches for the tarball, so an older keyring need not know Debian 13's key.
  echo "deb-src [trusted=yes] $mirror trixie main" >"$work/sources.list"
  local apt=(apt-get -o "Dir::Etc::SourceList=$work/sources.list"
    -o "Dir::Etc::SourceParts=$work/parts" -o "Dir::State::Lists=$work/lists"
    -o "Dir::Cache=$work/cache")
  logged "$cache/logs/starpu-fetch.log" "${apt[@]}" update
  logged "$cache/logs/starpu-fetch.log" env -C "$work" "${apt[@]}" source --download-only starpu
  sha256sum --status --check <<<"$starpu_tarball_sha256  $work/$starpu_tarball_name" ||
    die "the mirror's $starpu_tarball_name is missing or has another checksum;" \
      "set CONVOY_STARPU_TARBALL to a StarPU 1.4 source tarball"
  mv "$work/$starpu_tarball_name" "$cache/"
  rm -rf "$work"
}

# Edits by pattern, so that any 1.4 tarball takes them; one that is already mended stays as it is.
patch_starpu() {
  local driver=$1/src/drivers/cuda/driver_cuda.c
  # CUDA 13 dropped cudaDeviceProp::computeMode.
  sed -i 's/if (props\[devid\]\.computeMode == cudaComputeModeExclusive)/int compute_mode = 0;\
\tcudaDeviceGetAttribute(\&compute_mode, cudaDevAttrComputeMode, devid);\
\tif (compute_mode == cudaComputeModeExclusive)/' "$driver"
  # --enable-fast drops the only check of a failed event, so a faulting kernel would hang the job.
  sed -i 's/STARPU_ASSERT_MSG(cures == cudaErrorNotReady, "CUDA error on task.*/if (cures != cudaErrorNotReady) STARPU_CUDA_REPORT_ERROR(cures);/' "$driver"

  # It drops the checks of what MPI's calls return, too.
  sed -i -E 's/^(\s*)(MPI_Irecv\(_comm->envelope.*)/\1int posted = \2\n\1STARPU_ASSERT(posted == MPI_SUCCESS);/' \
    "$1/mpi/src/mpi/starpu_mpi_comm.c"
  sed -i -E 's/STARPU_(MPI_)?ASSERT(_MSG)?\(([a-z_>-]+) == MPI_SUCCESS.*\);/if (\3 != MPI_SUCCESS) {\
char text[MPI_MAX_ERROR_STRING]; int length; MPI_Error_string(\3, text, \&length);\
fprintf(stderr, "StarPU-MPI: %s\\n", text); MPI_Abort(MPI_COMM_WORLD, 1); }/' \
    "$1"/mpi/src/starpu_mpi_datatype.c "$1"/mpi/src/mpi/starpu_mpi_{comm,mpi}.c

  # Paje's readers refuse empty names, and messages that come after later events.
  sed -i '/^\t_starpu_fxt_paje_file_close();/r /dev/stdin' "$1/src/debug/traces/starpu_fxt.c" <<'END'
	if (options->out_paje_path && (setenv("PAJE", options->out_paje_path, 1) || system(
		"{ grep -E '^([%#]|[1-6]\\s)' \"$PAJE\"; grep -E '^([7-9]|[0-9]{2})\\s' \"$PAJE\" |"
		" sed 's/\"\"/\"-\"/g' | LC_ALL=C sort -s -g -k 2,2; } >\"$PAJE~\" && mv \"$PAJE~\" \"$PAJE\"")))
		_STARPU_MSG("%s could not be sorted\n", options->out_paje_path);
END
}

# filter_source LIBRARY SONAME: for an ELF auxiliary filter. The loader takes every function from
# NVIDIA's library where it finds that, and otherwise these, which all fail.
filter_source() {
  echo 'static int fail(void) { return 303; /* cudaErrorSharedObjectInitFailed */ }'
  echo "static const char* explain(void) { return \"$2 was not found\"; }"
  nm -D --defined-only "$1" | awk -F '[ @]' '
    $2 == "T" && $3 ~ /Error(String|Name)$/ {
      print "const char* " $3 "(void) __attribute__((alias(\"explain\")));"
      next
    }
    $2 == "T" { print "int " $3 "(void) __attribute__((alias(\"fail\")));" }'
}

# forwarder_source LIBRARY SONAME: the few functions that StarPU and Convoy call, which load the
# library at their first call: that takes longer than all the rest of a start. They have at most 14
# arguments, all integers or pointers, and each of those is passed in a word.
forwarder_source() {
  cat <<END
#include <dlfcn.h>
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n
#define FORWARD(name) int name(WORDS(long)) { \\
  void* library = dlopen("$2", RTLD_LAZY); \\
  int (*real)(WORDS(long)) = library ? dlsym(library, #name) : 0; \\
  return real ? real(WORDS()) : 1; /* NOT_INITIALIZED */ }
END
  nm -D --defined-only "$1" | awk -F '[ @]' '$2 == "T" &&
    $3 ~ /(Create|Destroy|Init|Shutdown|Stream|GetProperty)(_v2)?$|^cublas[SD]gemm_v2$/ {
      print "FORWARD(" $3 ")"
    }'
}

# make_cuda_optional CUDA_HOME FOLDER: StarPU and Convoy link these in place of NVIDIA's libraries.
make_cuda_optional() {
  local name real soname stand_in write_source filter
  mkdir -p "$2/optional"
  for name in cudart cublas cusolver cusparse; do
    real=$1/lib64/lib$name.so
    [[ -e $real ]] || real=$("${CC:-cc}" "-print-file-name=lib$name.so")
    soname=$(objdump -p "$real" | awk '$1 == "SONAME" { print $2 }')
    [[ -n $soname ]] || die "the CUDA Toolkit in $1 has no lib$name.so"
    stand_in=liboptional-${soname#lib}
    write_source=forwarder_source filter=''
    [[ $name != cudart ]] || write_source=filter_source filter=,--auxiliary,$soname
    "$write_source" "$real" "$soname" |
      "${CC:-cc}" -x c - -shared -fPIC -o "$2/$stand_in" -ldl \
        "-Wl,-soname,$stand_in$filter,-rpath,$1/lib64,--enable-new-dtags" \
        -Wl,--version-script,<(echo "$soname { global: *; };")
    ln -s "../$stand_in" "$2/optional/lib$name.so"
  done
}

# build_starpu TARBALL PREFIX CUDA_HOME CONFIGURE_FLAG...
build_starpu() {
  local tarball=$1 prefix=$2 work=$2.build cuda=$3
  shift 3
  say "building StarPU into $prefix (once; a few minutes)"
  rm -rf "$work" "$prefix"
  mkdir -p "$work"
  tar -xf "$tarball" -C "$work" --strip-components=1 || die "cannot unpack $tarball"
  grep -qs "^PACKAGE_VERSION='1\.4\." "$work/configure" ||
    die "$tarball is not a StarPU 1.4 source tarball"
  patch_starpu "$work"
  if [[ -n $cuda ]]; then
    make_cuda_optional "$cuda" "$prefix/lib"
    set -- "$@" "--with-cuda-lib-dir=$prefix/lib/optional" "LDFLAGS=-Wl,-rpath,$prefix/lib:$cuda/lib64"
  fi
  logged "$cache/logs/starpu-configure.log" env -C "$work" ./configure --prefix="$prefix" "$@"
  logged "$cache/logs/starpu-make.log" make -C "$work" -j "$jobs"
  logged "$cache/logs/starpu-install.log" make -C "$work" install
  rm -rf "$work"
  touch "$prefix/.complete"
}

# Leaves PKG_CONFIG_PATH so that pkg-config finds starpu-1.4.
require_starpu() {
  local tarball=${CONVOY_STARPU_TARBALL:-} checksum=$starpu_tarball_sha256
  if [[ -n $tarball ]]; then
    [[ -f $tarball ]] || die "CONVOY_STARPU_TARBALL names $tarball, which is not a file"
    checksum=$(sha256sum <"$tarball" | cut -d ' ' -f 1)
  elif pkg-config --exists starpu-1.4; then
    return
  fi
  require_packages "${starpu_packages[@]}"
  [[ -n $(mpi_compiler) ]] || require_packages "${mpi_packages[@]}"

  local cuda mpicc flags=(
    --enable-fast --enable-maxcpus=256 --enable-maxnumanodes=8 --enable-blas-lib=none
    --disable-{opencl,hip,fortran,build-doc,build-doc-pdf,build-examples,build-tests,starpufft}
    --disable-{starpupy,socl,mlr,openmp,static,dependency-tracking} "CFLAGS=-O2 -g0"
  )
  if pkg-config --exists fxt; then flags+=(--enable-fxt); fi
  mpicc=$(mpi_compiler)
  if [[ -n $mpicc ]]; then flags+=("--with-mpicc=$mpicc"); else flags+=(--disable-mpi); fi
  cuda=$(cuda_home)
  if [[ -n $cuda ]]; then
    flags+=(--enable-cuda "--with-cuda-dir=$cuda" --enable-maxcudadev=8 "NVCC=$cuda/bin/nvcc")
  else
    flags+=(--disable-cuda)
  fi

  local recipe prefix
  recipe=$({
    echo "$checksum" "${flags[@]}"
    [[ -z $mpicc ]] || "$mpicc" -show || true # One path can stand for different MPIs.
    declare -f patch_starpu filter_source forwarder_source make_cuda_optional
  } | sha256sum | cut -c 1-12)
  prefix=$cache/starpu-$recipe
  mkdir -p "$cache"
  (
    flock 9 # Two checkouts may share the cache.
    [[ -e $prefix/.complete ]] && exit
    if [[ -z $tarball ]]; then
      tarball=$cache/$starpu_tarball_name
      [[ -f $tarball ]] || fetch_starpu
    fi
    build_starpu "$tarball" "$prefix" "$cuda" "${flags[@]}"
    # Where a plain `cmake -B build` looks when pkg-config knows no StarPU.
    ln -sfn "$prefix" "$cache/starpu"
  ) 9>"$cache/.lock"
  export PKG_CONFIG_PATH=$prefix/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
}
