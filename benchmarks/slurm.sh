#!/bin/bash
# Runs a small sweep through a real single-node Slurm, which lives in a scratch folder and sees only loopback.
#
# Usage, as root: benchmarks/slurm.sh
# It needs Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

if [ $# -eq 0 ]; then
  work=$(mktemp -d)
  chmod 755 "$work"
  cd "$work"
  cat > config.yaml <<END
hardware: {target: xilinx}
models:
  dense:
    recipe: onnx_dense
    network: {inputs: 8, outputs: 4}
    sweep: {hardware.latency: [1, 2]}
END
  # The environments come first, while there is a network.
  make --file "$root/Makefile" FLAGS=--conda-create-envs-only
  # Every daemon and job ends with the namespace.
  timeout --signal KILL 900 unshare --net --uts --pid --fork --mount-proc --kill-child "$root/benchmarks/slurm.sh" inside
  cd /
  rm -r "$work"
  exit
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # glibc resolves no IPv4 address at all while 127.0.0.1 is the only one.
hostname localhost
mount --bind . /etc/slurm  # Only in this namespace. Snakemake does not pass SLURM_CONF on to its jobs.
cat > slurm.conf <<END
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
MpiDefault=none
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000
PartitionName=all Nodes=localhost Default=YES
END
mkdir state spool
mungekey --create --keyfile munge.key
munged --force --key-file munge.key --socket "$PWD/munge.socket" \
  --pid-file munge.pid --seed-file munge.seed --log-file munge.log
slurmctld
slurmd
until [ "$(sinfo --noheader --format %t)" = idle ]; do sleep 1; done

# With no accounting database, only squeue knows that a job has ended.
make --file "$root/Makefile" FLAGS="--profile $root/profiles/slurm --slurm-status-command squeue \
  --slurm-init-seconds-before-status-checks 3 --seconds-between-status-checks 3"

squeue --states all --format "%.4i %.10T %.6m %.8l %k"
test "$(squeue --noheader --states COMPLETED | wc -l)" -eq 9
test "$(grep -c ,ok, results/default/designs.csv)" -eq 2
echo "Slurm ran all 9 jobs, and both designs are exact."
