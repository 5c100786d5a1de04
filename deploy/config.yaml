# Settings for matrixd. All are optional. To use one, remove the # before it, and restart the daemon.

# Members of this group may use the socket, which is otherwise for the daemon's user alone. They can then run any
# code as that user, and read or change all its results. A daemon that runs as root refuses a group.
#group: matrixd

# More of the daemon's variables for jobs to inherit, by name or glob. Jobs get those for paths, locale, compilers,
# CUDA and its libraries, proxies and package managers anyway, and never the submitter's.
#environment: [MY_LICENSE_SERVER, "ROCM_*"]

# How many jobs may build at a time. The default is shown.
#max_builds: 1

# The CPUs for building and for measuring. By default both use all, and builds are suspended while a job is timed.
# With sets that do not overlap, builds go on.
#cpus: {build: 0-7, measure: 8-15}

# How much room caches and logs may take. Past it the oldest are removed; results never are. The default is shown.
#max_size: 50G

# The most that is kept of one job's log, from its head and its tail. The default is shown.
#max_log: 10M

# What a job does about a foreign process that works on its GPU: wait for it, go on and note it in the report, or
# ignore it. One that is idle holds a job up only in exclusive mode, or where the driver cannot tell, as under MIG.
# The default is shown.
#foreign: wait

# Programs that jobs never wait for, by name or glob.
#foreign_allow: [Xorg, "gnome-*"]

# Commands to run before and after each lease of a device, by a job, hold or debug: the place to lock clocks. They get
# MATRIX_DEVICE (a GPU's UUID, or cpu), MATRIX_GPU_INDEX, MATRIX_GPU_MODEL, MATRIX_JOB and MATRIX_HOLDER. If the first
# fails, nothing is measured. The second runs whatever happened. Each has the timeout, whose default is shown.
#lease:
#  before: /usr/local/bin/bench-mode on
#  after: /usr/local/bin/bench-mode off
#  timeout: 60s

# A command for scheduled runs that need attention, where the spec has no notify of its own.
#notify: mail -s "matrixd needs attention" root

# Other places to run jobs, which a spec chooses with its executor key. The cluster's nodes must see work_dir at the
# same path. The build runs on this host (submit) or in the allocation (node). A build here cannot see the
# nodes' GPUs, so it takes MATRIX_CUDA_ARCH from cuda_arch. The options are passed to sbatch, and poll is how often
# Slurm is asked about a job.
#executors:
#  cluster:
#    slurm:
#      partition: gpu
#      gres: gpu:1
#      account: physics
#      time: "02:00:00"
#      options: [--exclusive]
#      work_dir: /scratch/matrixd
#      build: submit
#      cuda_arch: 90
#      poll: 30s
