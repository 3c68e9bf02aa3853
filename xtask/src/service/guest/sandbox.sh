#!/bin/sh
# Runs as a command of lomos.service, so with the bridge's user, capabilities, limits and mounts.
# It does what the bridge must be able to do, and tries the kernel settings that it must not reach.
set -eux

# This interface is newer than the unit's mounts, as a port that is plugged in later would be.
ip link add late0 type veth peer name late1
for port in eth0 late0; do
    echo 1 >/proc/sys/net/ipv6/conf/$port/disable_ipv6
    echo 8 >/proc/sys/net/ipv4/conf/$port/arp_ignore
    echo 1 >/proc/sys/net/ipv4/conf/$port/rp_filter
done
ip link set late0 mtu 1600
tc qdisc replace dev late0 root pfifo_fast
tc -j qdisc show dev late0 | grep -q pfifo_fast
ip link delete late0

test "$(nice -n -20 nice)" = -20

# CAP_NET_ADMIN alone would allow these.
for setting in ipv4/ip_forward ipv6/bindv6only core/somaxconn; do
    echo 1 | tee /proc/sys/net/$setting 2>&1 | grep -q 'Read-only file system'
done
