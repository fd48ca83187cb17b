#include "protocol/live_socket.h"

#include "base/vec.h"

#include <string.h>
#include <unistd.h>

char *live_socket_of(pid_t pid) {
    return text_of("tare/%u/%d", geteuid(), pid);
}

socklen_t live_address(const char *name, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

bool live_peer_is_ours(int descriptor) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}
