#!/bin/bash
# Run a small sweep through a real single-node Slurm, and see it finish.
#
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. The daemons run in namespaces of
# their own, on loopback, with their state in a scratch folder, and end with this script.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "${1:-}" != inside ]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cat > "$scratch/slurm_check.yaml" <<CONFIG
models:
  layer:
    recipe: onnx_dense
    network: {inputs: 8, outputs: 4}
    sweep: {hardware.target: [generic, xilinx]}
CONFIG
    # Build the environments while there still is a network.
    make SWEEP="$scratch/slurm_check.yaml" FLAGS=--conda-create-envs-only
    timeout --signal=KILL 1500 unshare --net --pid --uts --fork --kill-child --mount-proc benchmarks/slurm.sh inside "$scratch"
    exit
fi

scratch=$2
chmod 755 "$scratch"
hostname localhost
ip link set lo up
# Slurm resolves no name at all unless some interface has an address besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

mungekey --create --keyfile "$scratch/munge.key"
munged --force --key-file "$scratch/munge.key" --socket "$scratch/munge" --pid-file "$scratch/munge.pid" \
    --log-file "$scratch/munge.log" --seed-file "$scratch/munge.seed"

export SLURM_CONF=$scratch/slurm.conf
cat > "$SLURM_CONF" <<CONFIG
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$scratch/jobs.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
CONFIG
mkdir "$scratch/state" "$scratch/spool"
slurmctld
slurmd

# This cluster keeps no accounts, so jobs are followed with squeue and not sacct.
make SWEEP="$scratch/slurm_check.yaml" FLAGS="--profile profiles/slurm --forceall --slurm-no-account \
    --slurm-status-command squeue --slurm-init-seconds-before-status-checks 5" || { tail "$scratch"/*.log; exit 1; }

completed=$(grep -c JobState=COMPLETED "$scratch/jobs.log")
passed=$(grep -c ',ok,' results/slurm_check/designs.csv)
echo "$completed Slurm jobs completed, and $passed of 2 designs passed"
[ "$completed" = 9 ] && [ "$passed" = 2 ]
