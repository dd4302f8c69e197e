/* Audits: finds silent corruption by taking a stretch twice and comparing the bits.
 *
 * The repeat runs in a shadow of the run, which writes and reports nothing. There each shard is
 * stepped by its partner, from the mirror. Without mirrors it is stepped by its own worker again.
 *
 * A stretch is accepted only when the last run on the workers and the last on the partners agree.
 * Until then the two sides run it again by turns:
 *
 *   a run differs from its side's last    the rank whose trail parts first gets a strike
 *   both sides repeat themselves          only other hardware can tell who is right, so the worker
 *                                         of the shard retires, and the next time its partner
 *
 * Trails only place the blame, and never decide whether two runs agree. */
#pragma once

#include "src/engine/stretch.h"

/* Builds the epoch's shadow, if the deck asks for audits and there is none yet. */
Status audit_open(Run *run, Error *error);

/* Local. As for epoch_leave, no other rank may be reading its buffers any more. */
void audit_close(Run *run);

/* Runs a stretch, and audits it if that is due. */
Status audit_stretch(Run *run, Stretch *stretch, Error *error);
