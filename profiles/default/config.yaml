software-deployment-method: [conda]
keep-going: true  # A point that fails becomes a row, and the others finish.
rerun-incomplete: true
show-failed-logs: true
scheduler: greedy  # The default solves an integer program before each job.
