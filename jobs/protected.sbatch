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
run_deck "$standbys" "$@"
