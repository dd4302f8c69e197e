/* Sends and receives heartbeats. */
#include "src/launch/hosts/beat.h"

#include <ifaddrs.h>
#include <math.h>
#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

double beat_period(const JobTerm *term)
{
    return fmax(0.005, fmin(term->timeout / 20, 0.2));
}

/* The loopback address serves only a host that has no other. */
static void list_addresses(Endpoint *endpoint)
{
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET &&
            (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
            endpoint->addresses < MAX_ADDRESSES)
            endpoint->address[endpoint->addresses++] =
                ((const struct sockaddr_in *)one->ifa_addr)->sin_addr;
    freeifaddrs(all);
    if (endpoint->addresses == 0)
        endpoint->address[endpoint->addresses++].s_addr = htonl(INADDR_LOOPBACK);
}

Status beat_open(int *file, Endpoint *endpoint, Error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    *file = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*file < 0 || bind(*file, (struct sockaddr *)&address, size) != 0 ||
        getsockname(*file, (struct sockaddr *)&address, &size) != 0)
        return file_failure("a UDP port for heartbeats", "open", error);
    if (endpoint) {
        *endpoint = (Endpoint){address.sin_port};
        list_addresses(endpoint);
    }
    return STATUS_OK;
}

void beat_send(int socket, const JobTerm *term, Beat beat, struct sockaddr_in to)
{
    memcpy(beat.key, term->key, sizeof beat.key);
    sendto(socket, &beat, sizeof beat, 0, (struct sockaddr *)&to, sizeof to);
}

bool beat_receive(int socket, const JobTerm *term, bool wants_answer, double seconds, Beat *beat,
                  struct sockaddr_in *from)
{
    socklen_t size = sizeof *from;
    poll(&(struct pollfd){socket, POLLIN}, 1, (int)ceil(1000 * fmax(0, seconds)));
    return recvfrom(socket, beat, sizeof *beat, MSG_TRUNC, (struct sockaddr *)from, &size) ==
               (ssize_t)sizeof *beat &&
           memcmp(beat->key, term->key, sizeof beat->key) == 0 && beat->is_answer == wants_answer &&
           beat->host >= 0 && beat->host < term->hosts.count;
}
