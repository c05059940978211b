#!/usr/bin/env bash
# Runs a command with a one-node SLURM in private mount, network and PID namespaces. SLURM exits with the command.
set -euo pipefail
exit_with_error() { echo "$0: $1" >&2; exit 1; }

if [ $$ != 1 ]; then
    for program in slurmctld slurmd sbatch munged unshare ip pgrep; do
        command -v $program >/dev/null || exit_with_error "requires $program; on Debian: slurmctld slurmd slurm-client munge iproute2 procps"
    done
    if [ -e /etc/slurm/slurm.conf ] || [ -n "${SLURM_CONF:-}${SLURM_JOB_ID:-}" ] || pgrep -x 'slurm(ctl)?d' >/dev/null; then
        exit_with_error "SLURM is already configured on this machine; use it, as docs/cluster.md describes"
    fi
    [ "$(id -u)" = 0 ] || exit_with_error "requires root to create the namespaces"
    exec unshare --mount --net --uts --ipc --pid --mount-proc --kill-child "$0" "$@"
fi

[ -z "$(ip -oneline link show up)" ] || exit_with_error "expected a private network namespace with no interface up"
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, glibc resolves no IPv4 name
hostname localhost
# A job's srun reads only the default configuration directory.
for directory in /etc/slurm /run; do mount -t tmpfs -o mode=755 tmpfs $directory; done
mkdir /run/munge /run/slurm
cp "$(dirname "$0")/slurm.conf" /etc/slurm/
echo "NodeName=localhost CPUs=$(nproc) RealMemory=8000 Gres=gpu:2" >>/etc/slurm/slurm.conf
printf 'Name=gpu File=/dev/%s\n' null zero >/etc/slurm/gres.conf  # fake GPU devices

mungekey --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --log-file=/run/munge/log --seed-file=/run/munge/seed
slurmctld
slurmd
for _ in $(seq 30); do [ "$(sinfo --noheader --partition=cpu --format=%t)" = idle ] && break || sleep 1; done
[ "$(sinfo --noheader --partition=cpu --format=%t)" = idle ] || exit_with_error "SLURM did not start: $(tail /run/slurm/*.log)"
"$@" &
wait $!
