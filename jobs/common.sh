#!/usr/bin/env bash
# What the job scripts share. It reads the site's settings, and finds the program.
set -eo pipefail

fail() {
    echo "curlew: $*" >&2
    exit 2
}

CURLEW_JOBS=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
# shellcheck source=jobs/site.sh
source "$CURLEW_JOBS/site.sh"
if [[ $CURLEW_SITE ]]; then
    [[ -f $CURLEW_SITE ]] || fail "CURLEW_SITE: $CURLEW_SITE: no such file"
    CURLEW_SITE=$(realpath -- "$CURLEW_SITE")
    # shellcheck source=/dev/null
    source "$CURLEW_SITE"
fi
for beside in "$CURLEW_JOBS/../build/bin/curlew" "$CURLEW_JOBS/../../../bin/curlew"; do
    [[ $CURLEW_PROGRAM || ! -x $beside ]] || CURLEW_PROGRAM=$beside
done
curlew=$(command -v "${CURLEW_PROGRAM:-curlew}") ||
    fail "cannot find ${CURLEW_PROGRAM:-the program}; set CURLEW_PROGRAM in $CURLEW_JOBS/site.sh"

# Slurm takes the whole path of a log for a pattern, and cannot start a job if that leads nowhere.
slurm_misreads() {
    [[ $1 == *[%\\]* ]]
}

# When a preempted job's grace time begins, Slurm sends TERM to its steps but not to its script.
# So a step on this node passes that on as USR1. Slurm ends the step when the script ends.
relay_preemption() {
    srun --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" --mpi=none --job-name=preemption \
        bash -c "trap 'kill -USR1 $$' TERM; sleep infinity & wait" >/dev/null 2>&1 &
}

# Runs `curlew WORDS`, and requeues the job if that stops at a checkpoint. Slurm sends USR1 before
# the time limit. It sends TERM to end the job, and then decides itself whether to requeue.
run_or_requeue() {
    local child status signals=0 seen=-1 cancelled='' job=$SLURM_JOB_ID
    # The last task of an array has the array's own id, which would requeue all the tasks.
    [[ ! $SLURM_ARRAY_JOB_ID ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
    trap 'signals=$((signals + 1)); kill -USR1 "$child" 2>/dev/null || true' USR1
    trap 'signals=$((signals + 1)); cancelled=1; kill -USR1 "$child" 2>/dev/null || true' TERM
    export SLURM_OVERLAP=1 # so that the relay's step keeps no other step waiting
    "$curlew" "$@" &
    child=$!
    relay_preemption
    # A signal ends the wait, but not the child.
    while ((seen != signals)); do
        seen=$signals status=0
        wait "$child" || status=$?
    done
    # USR1 kills a program that has only just started, and so has nothing to save.
    ((status != 128 + $(kill -l USR1))) || status=75
    [[ $status == 75 && ! $cancelled ]] || return "$status"
    if ((${SLURM_RESTART_COUNT:-0} >= most_requeues)); then
        echo "curlew: not requeued again: most_requeues is $most_requeues" >&2
    elif ! scontrol requeue "$job"; then
        echo "curlew: Slurm would not requeue the job; submit it again with --resume" >&2
    else
        echo "requeued; the next start resumes from the checkpoint"
    fi
    return 75
}

# Splits what follows the deck into `overrides` and `flags`, as they apply to this start of the job.
sort_words() {
    overrides=() flags=()
    while (($#)); do
        case $1 in
        --force) [[ $resuming ]] || flags+=("$1") ;;
        --restart | -n) flags+=("$1" "$2") && shift ;;
        -*) flags+=("$1") ;;
        *) overrides+=("$1") ;;
        esac
        shift
    done
    [[ ! $resuming ]] || flags+=(--resume)
}

parallel_key() {
    sed -n "/^parallel:/,/^[^ ]/s/^  $1: //p" "$2"
}

# usage: run_deck STANDBYS DECK [WORDS]
# Runs the deck on all the job's tasks, with so many standbys unless it asks for some itself.
run_deck() {
    local standby=$1 deck=$2 copy=curlew-$SLURM_JOB_ID.yaml resuming=
    [[ $deck ]] || fail "no deck was given; try $CURLEW_JOBS/submit"
    shift 2
    [[ ${SLURM_RESTART_COUNT:-0} == 0 || ! -f $copy ]] || resuming=1
    sort_words "$@"
    # Later starts run this copy, so the deck may be edited once the job has begun.
    if [[ ! $resuming ]]; then
        "$curlew" check ${SLURM_CPUS_PER_TASK:+"parallel.threads=$SLURM_CPUS_PER_TASK"} \
            "${overrides[@]}" -- "$deck" | sed '/^#/d' >"$copy.partial"
        mv "$copy.partial" "$copy"
    fi
    local asked spare=0
    asked=$(parallel_key standby "$copy")
    ((asked == 0)) || standby=$asked
    ((standby == 0)) || spare=$((standby + 1))
    export SLURM_NTASKS=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * ${SLURM_NTASKS_PER_NODE:-1}))}
    ((SLURM_NTASKS > spare)) ||
        fail "$standby standbys, a coordinator and a worker need $((spare + 1)) tasks," \
            "but the job has $SLURM_NTASKS"
    export CURLEW_JOBS CURLEW_TAKEOVER=$CURLEW_JOBS/takeover
    run_or_requeue run "$copy" -n $((SLURM_NTASKS - spare)) "parallel.standby=$standby" "${flags[@]}"
    rm "$copy"
}
