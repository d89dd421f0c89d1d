# make FLAGS="--profile profiles/slurm". The working folder and QNN2RTL_TOOLS must be visible on every node.
executor: slurm
jobs: 200
retries: 2  # Each retry doubles the job's memory and time.
latency-wait: 60
