/* Fencing: changes to an output folder that take effect only for the launch that holds its lease.
 *
 * To check the lease and then act on a file by name is not enough: a process may be frozen between
 * the two, and wake when another launch is at work. So every change goes through a handle that a
 * later launch can revoke, in this order:
 *
 *   1. Get the handle.    2. Check the lease.    3. Act through the handle.
 *
 * A launch that takes the folder first removes the earlier lease, then revokes every handle, and
 * only then reads the folder. If the check passed, the handle existed in time to be revoked. The
 * act thus either comes before the new launch has read anything, or has no effect on a published
 * file.
 *
 *   Change            Handle                           Act                  Revoked by
 *   create, replace   .launch-N.NAME.partial, a draft  rename it to NAME    removing the draft
 *   delete, rename    .launch-N.bin, a trash folder    rename NAME into it  removing the bin
 *   append, shorten   the open file                    write, ftruncate     replacing the file
 *                                                                           with a copy
 *
 * N is the number of the lease file. Drafts and bins lie beside NAME, and so on its file system.
 * Workers open the leader's draft by name, and never create it. Revoking follows the same three
 * steps, with the list of names as its handle, so a launch that wakes there cannot harm a later
 * one.
 *
 * This needs no locks, hard links or flags to rename. A bin is removed and not just renamed, since
 * an NFS client goes on using a folder that it has once looked up. */
#pragma once

#include "src/output/lease.h"
#include "src/output/names.h"

/* For a caller that creates the draft of `path` itself, and then checks the lease. */
Path fenced_draft_path(Lease lease, const char *path);

/* Opens the next content of `path`, for draft_publish or draft_discard. */
Status fenced_draft(Lease lease, const char *path, Draft *draft, Error *error);

/* Opens a file for appending. It is created if need be. */
Status fenced_open(Lease lease, const char *path, int *fd, Error *error);

/* Replaces `to`, which may be `from`, with a copy that is on disk. Accepts an absent `from`. */
Status fenced_copy(Lease lease, const char *from, const char *to, Error *error);

/* Accepts a file that is absent. */
Status fenced_remove(Lease lease, const char *path, Error *error);

/* Deleting needs disk space for a bin. These make it ahead of time, beside `path`, and remove
 * it. */
Status fenced_make_bin(Lease lease, const char *path, Error *error);
void fenced_drop_bin(Lease lease, const char *path);

/* Renames within one folder. If that is cut short the file is lost, so it is not for results. */
Status fenced_rename(Lease lease, const char *from, const char *to, Error *error);

/* Removes those numbered `first` or higher, highest first, and waits until that is on disk. */
Status fenced_remove_series(Lease lease, Series series, int64_t first, Error *error);

/* Revokes the drafts and bins of every launch. The draft of a checkpoint becomes NAME.partial, so
 * that a resume can report it. */
Status fencing_clear(Lease lease, Error *error);

/* Replaces the files that are appended to with copies, which no earlier launch has open. */
Status fencing_detach(Lease lease, Error *error);
