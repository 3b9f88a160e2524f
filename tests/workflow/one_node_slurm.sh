#!/usr/bin/env bash
# Runs a command beside a one-node SLURM on loopback, and cancels the first batch of fits.
# Usage: unshare --net --mount --uts --pid --fork --mount-proc one_node_slurm.sh COMMAND...
# The daemons end with the namespace, and so with this script.
set -euo pipefail

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # name lookups fail on a host with no other address
# The executor clears SLURM_CONF, so the config must lie in its usual place.
state=/etc/slurm
mount -t tmpfs -o mode=755 tmpfs $state
mkdir $state/controller $state/node
cat >$state/slurm.conf <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000
PartitionName=all Nodes=localhost Default=YES MaxTime=INFINITE State=UP
EOF

(umask 077 && head -c 128 /dev/urandom >$state/munge.key)
munged --force --key-file=$state/munge.key --socket=$state/munge.socket \
    --pid-file=$state/munge.pid --log-file=$state/munge.log --seed-file=$state/munge.seed
slurmctld
slurmd
for _ in $(seq 60); do [ "$(sinfo -h -o %t)" = idle ] && break || sleep 1; done

cancel_one_batch() {
    until job=$(squeue -h -t running -o '%i %k' | grep -m 1 fit_batch); do sleep 1; done
    scancel "${job%% *}"
}
cancel_one_batch &

"$@"
squeue -h -t all -o '%T %k'
