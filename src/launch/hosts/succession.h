/* How an agent starts a new supervisor in place of one whose host is lost. The first supervisor
 * leaves its command, working folder and environment in the job folder for that. */
#pragma once

#include "src/launch/request.h"

/* A run's command names a copy of its resolved deck, since the user may edit the original. */
Status succession_prepare(const char *folder, Request request, const Config *config, Error *error);

/* Starts the command with --job-takeover, and returns its pid or -1. If the variable
 * CURLEW_TAKEOVER names a program, that is started instead, with the command as its arguments. */
pid_t succession_start(const char *folder, int term);
