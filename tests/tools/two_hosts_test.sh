#!/usr/bin/env bash
# two_hosts_test.sh MPIEXEC CONVOY: two hosts, in network namespaces of this test's own, over TCP.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"

if ((EUID != 0)) || [[ $("$1" --version) != *Open* ]] || ! ip netns add "convoy-$$-1" 2>/dev/null; then
  echo "this needs root, network namespaces and Open MPI"
  exit 77
fi
trap 'ip netns delete "convoy-$$-1"; ip netns delete "convoy-$$-2"; rm -rf "$work"' EXIT
ip netns add "convoy-$$-2"
ip link add wire netns "convoy-$$-1" type veth peer name wire netns "convoy-$$-2"
for host in 1 2; do
  ip -n "convoy-$$-$host" address add "10.77.0.$host/24" dev wire
  ip -n "convoy-$$-$host" link set wire up
  ip -n "convoy-$$-$host" link set lo up
done

# Stands in for ssh: `enter ADDRESS COMMAND` runs the command on that host, under its own name.
cat >"$work/enter" <<END
#!/bin/sh
host=\${1##*.}
shift
exec ip netns exec "convoy-$$-\$host" unshare --uts sh -c "hostname convoy-host-\$host; \$*"
END
chmod +x "$work/enter"

export OMPI_MCA_btl=self,tcp OMPI_MCA_plm_rsh_agent=$work/enter
export OMPI_MCA_btl_tcp_if_include=wire OMPI_MCA_oob_tcp_if_include=wire
on_both() {
  "$work/enter" 10.77.0.1 "$root/tools/bench/launch" "$1" 2 \
    --host 10.77.0.1,10.77.0.2 -x STARPU_HOME -x STARPU_NCPU -x STARPU_WORKERS_NOBIND \
    ${LSAN_OPTIONS:+-x LSAN_OPTIONS} "${@:2}"
}
on_both "$1" "$2" info | grep convoy-host-2
on_both "$1" "$2" bench ranks --side 24
received=$(ip netns exec "convoy-$$-2" cat /sys/class/net/wire/statistics/rx_bytes)
echo "the second host received $received bytes"
((received > 1000000))
