#!/usr/bin/env bash
# A run that survives the loss of ranks and nodes: jobs/submit protected [OPTIONS] DECK [WORDS]
# Standbys and a coordinator come out of the tasks. --no-kill keeps the job when a node fails.
#SBATCH --job-name=curlew-protected
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=8
#SBATCH --no-kill
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=curlew-%j.log

# shellcheck source=jobs/common.sh
source "${CURLEW_JOBS:-jobs}/common.sh" || exit 2

# With --no-kill, Slurm can keep a job whose script died with its node, idle until the time limit.
# So a sentry on another node requeues the job once Slurm has taken this node out of it.
sentry() {
    local nodes
    while sleep "$2"; do
        nodes=$(squeue --noheader --jobs="$SLURM_JOB_ID" --states=running --format=%N)
        [[ $nodes ]] || continue
        nodes=$(scontrol show hostnames "$nodes") || continue
        grep -qxF "$1" <<<"$nodes" || scontrol requeue "$SLURM_JOB_ID"
    done
}

if ((SLURM_JOB_NUM_NODES > 1)); then
    export SLURM_OVERLAP=1
    srun --nodes=1 --ntasks=1 --mpi=none --job-name=sentry --exclude="$SLURMD_NODENAME" \
        bash -c "$(declare -f sentry); sentry \"\$@\"" sentry "$SLURMD_NODENAME" "$sentry_seconds" \
        >/dev/null 2>&1 &
    sentry_step=$!
    trap 'kill "$sentry_step" 2>/dev/null || true' EXIT
fi
run_deck "$standbys" "$@"
