#!/usr/bin/env bash
# launch.sh MPIEXEC RANKS COMMAND...: starts more ranks than there may be cores, with Open MPI or
# MPICH, as any user, and never for longer than four minutes.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=${OMPI_MCA_btl:-self,vader}
# The emulator would otherwise give every rank two spinning workers.
export STARPU_NCPU=${STARPU_NCPU-1}
[[ -n $STARPU_NCPU ]] || unset STARPU_NCPU
exec timeout --kill-after 5 240 "$1" -n "${@:2}"
