#!/usr/bin/env bash
# All that differs from one cluster to the next. Edit this file, or copy it and name the copy in
# CURLEW_SITE. It is read when a job is submitted, and again each time the job starts.
# shellcheck disable=SC2034

# Options for sbatch. They win over the scripts' #SBATCH lines, and lose to the command line.
all_options=()       # (--account=my-project --time=24:00:00)
cpu_options=()       # (--partition=compute --ntasks-per-node=128)
protected_options=() # (--partition=compute --ntasks-per-node=128)
gpu_options=()       # (--partition=gpu --ntasks-per-node=8 --gres=gpu:8)
sweep_options=()     # (--partition=shared --mem-per-cpu=2G), for each task of the array

# The environment that Curlew was built in, and what MPI must be told about the network.
# module load openmpi/5 hdf5 petsc
# export OMPI_MCA_btl_tcp_if_include=ib0

# The program, if it is neither built or installed beside this folder nor on the PATH.
# CURLEW_PROGRAM=/opt/curlew/bin/curlew

standbys=5        # of a protected job whose deck asks for none
most_requeues=200 # ends a job whose time limit is too short for it to get anywhere
array_tasks=1000  # at most, in a sweep's array; must not exceed the site's MaxArraySize

# Seconds before the time limit at which a job stops to be requeued, once it has lost its first node.
takeover_warning=300
