#!/bin/busybox sh
# shellcheck shell=dash
# What the virtual machine in kernel.rs runs: seven hosts on one switch.

# BusyBox's shell runs its own `ip`, which has no xfrm, unless a function has the name.
ip() { /sbin/ip "$@"; }
# shellcheck disable=SC2016
load() { ip netns exec "$1" sh -c 'ip() { /sbin/ip "$@"; }; . "$0"' "$2"; }
peer() { LOMOS_TEST_PEER=$2 ip netns exec "$1" /peer --exact "$(cat /test-name)" --nocapture; }
send() { peer "$1" "send $2" >/dev/null; }
await() { until grep -qs "$2" "/heard-$1"; do sleep 0.2; done; }

hosts='P1 P2 S1 S2 S3 S4 X'
trip1=239.192.0.1 trip2=ff05::61 status=239.1.1.1
# No policy covers this group. A host that has heard a marker on it has judged all that came before.
markers=239.9.9.9
ip link add switch up type bridge mcast_snooping 0
n=0
for host in $hosts; do
    n=$((n + 1))
    ip netns add "$host"
    ip link add "to$host" up master switch type veth peer name eth0 netns "$host"
    ip -n "$host" -batch - <<END
address add 10.0.0.$n/24 dev eth0
address add fd00::$n/64 dev eth0 nodad
link set eth0 up
route add 224.0.0.0/4 dev eth0
END
    peer "$host" "listen $trip1 $trip2 $status $markers" >"/heard-$host" &
done
for host in $hosts; do await "$host" listening; done

for host in P1 P2 S1 S2 S3 S4; do load $host /before/$host.sh; done
send P1 "$trip1 P1-trip $status P1-status"
send P2 "$trip2 P2-trip $status P2-status"
send X "$trip1 plain"

# S2 is out of P1's trip group, and keeps the key that it had.
for host in P1 P2 S1 S3 S4; do load $host /after/$host.sh; done
send P1 "$trip1 P1-trip-after $status P1-status-after"
send P2 "$trip2 P2-trip-after $status P2-status-after"
load X /before/P1.sh
send X "$trip1 old-key"

for host in P1 S1; do load $host /unicast/$host.sh; done
send P1 "10.0.0.3 unicast"
send X "10.0.0.3 plain-unicast $markers marker-before-undo"
await S1 marker-before-undo

# The way back that the manual gives.
ip -n S1 xfrm state deleteall reqid 61850
ip -n S1 xfrm policy deleteall priority 61850
send P1 "10.0.0.3 unicast-after-undo"
send X "10.0.0.3 plain-after-undo $markers marker-at-end"

# A host does not hear itself.
send P2 "$markers marker-at-end"
for host in $hosts; do await "$host" marker-at-end; done
for host in $hosts; do sed -n "/marker/d; s/.*heard /result $host /p" "/heard-$host"; done
