// Marks the sockets on which a wait is no reason to hold the clock, and times reads from sockets.
//
// A mark is a bit of the socket's mode, which the system ignores there. So it follows the socket
// through `dup`, `fork` and `exec`, and failshut reads it from `/proc`.

#include "preload.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

enum {
  // Nobody outside the subject is working on an answer to it.
  MARK_OWN = S_ISVTX,
  MARK_WORLD = S_ISGID,
  // The system may end a call on it at a time that failshut does not know.
  MARK_TIMED = S_ISUID,
};

union address {
  struct sockaddr any;
  struct sockaddr_in6 six;
  struct sockaddr_un local;
};

static atomic_bool has_timed_socket;

static void mark(int socket, mode_t bit) {
  int kept_errno = errno;
  struct stat status;
  if (fstat(socket, &status) == 0) {
    fchmod(socket, status.st_mode | bit);
  }
  errno = kept_errno;
}

// A process outside the sandbox has no id in it.
void mark_if_peer_is_own(int socket) {
  struct ucred peer = {0};
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
  if (peer.pid) {
    mark(socket, MARK_OWN);
  }
}

// 0 unless the address is on this machine.
static int loopback_port(const struct sockaddr *address) {
  if (address->sa_family == AF_INET) {
    const struct sockaddr_in *four = (const struct sockaddr_in *)address;
    return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               ? ntohs(four->sin_port)
               : 0;
  }
  const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)address;
  bool is_local = address->sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&six->sin6_addr) &&
                  six->sin6_addr.s6_addr[12] == IN_LOOPBACKNET;
  return is_local ? ntohs(six->sin6_port) : 0;
}

// What a server of the subject's own is known by: its port, or for a Unix socket a number above any
// port. 0 unless the address is on this machine.
static int64_t local_name(const struct sockaddr *address, socklen_t bytes) {
  const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)address;
  if (address->sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&six->sin6_addr)) {
    return ntohs(six->sin6_port);
  }
  if (address->sa_family != AF_UNIX || bytes <= sizeof(sa_family_t)) {
    return loopback_port(address);
  }
  const char *path = ((const struct sockaddr_un *)address)->sun_path;
  size_t length = bytes - sizeof(sa_family_t);
  // An abstract name begins with a zero, and may hold more.
  length = path[0] ? strnlen(path, length) : length;
  uint32_t hash = 0;
  for (size_t index = 0; index < length; index++) {
    hash = hash * 31 + (unsigned char)path[index];
  }
  return (int64_t)hash + UINT16_MAX + 1;
}

static bool is_world(struct page *page, int port) {
  for (int index = 0; port && index < PORTS; index++) {
    if (page->ports[index] == port) {
      return true;
    }
  }
  return false;
}

// Where BBR is the default, the system paces what a connection sends, and so may hold a request back
// for a while in which both ends seem idle. Every system has Reno.
static void stop_pacing(int socket) {
  int kept_errno = errno;
  REAL(setsockopt)(socket, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
  errno = kept_errno;
}

// Else the system may hold bytes back for a while, during which both ends seem idle.
static void mark_and_hurry(int socket, mode_t bit) {
  int kept_errno = errno;
  REAL(setsockopt)(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  errno = kept_errno;
  mark(socket, bit);
}

EXPORTED int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t bytes) {
  struct page *page = running_page();
  int port = page && address.__sockaddr__ ? loopback_port(address.__sockaddr__) : 0;
  int64_t name = page && address.__sockaddr__ ? local_name(address.__sockaddr__, bytes) : 0;
  if (page) {
    page->connections++;
    stop_pacing(socket);
  }
  if (port && is_world(page, port)) {
    mark_and_hurry(socket, MARK_WORLD);
  } else if (name && page->own_ports[name % OWN_PORTS] == name) {
    mark_and_hurry(socket, MARK_OWN);
  } else if (page) {
    page->outside_contacts++;
  }
  return REAL(connect)(socket, address, bytes);
}

EXPORTED int listen(int socket, int backlog) {
  int outcome = REAL(listen)(socket, backlog);
  union address own = {0};
  socklen_t bytes = sizeof own;
  if (outcome == 0 && running_page() && getsockname(socket, &own.any, &bytes) == 0) {
    mark(socket, MARK_OWN);
    // Both families of IP have the port in one place.
    int64_t name =
        own.any.sa_family == AF_UNIX ? local_name(&own.any, bytes) : ntohs(own.six.sin6_port);
    running_page()->own_ports[name % OWN_PORTS] = name;
  }
  return outcome;
}

// A client on this machine is taken for the subject itself, as no other knows of its ports.
static int accepted(int socket) {
  union address peer = {0};
  socklen_t bytes = sizeof peer;
  if (socket >= 0 && running_page() && getpeername(socket, &peer.any, &bytes) == 0 &&
      (peer.any.sa_family == AF_UNIX || local_name(&peer.any, bytes))) {
    stop_pacing(socket);
    mark_and_hurry(socket, MARK_OWN);
  }
  return socket;
}

EXPORTED int accept(int socket, __SOCKADDR_ARG peer, socklen_t *bytes) {
  return accepted(REAL(accept)(socket, peer, bytes));
}

EXPORTED int accept4(int socket, __SOCKADDR_ARG peer, socklen_t *bytes, int flags) {
  return accepted(REAL(accept4)(socket, peer, bytes, flags));
}

EXPORTED int socketpair(int domain, int type, int protocol, int ends[2]) {
  int outcome = REAL(socketpair)(domain, type, protocol, ends);
  if (outcome == 0) {
    mark(ends[0], MARK_OWN);
    mark(ends[1], MARK_OWN);
  }
  return outcome;
}

EXPORTED int setsockopt(int socket, int level, int option, const void *value, socklen_t bytes) {
  int outcome = REAL(setsockopt)(socket, level, option, value, bytes);
  bool is_timeout = outcome == 0 && level == SOL_SOCKET && option == SO_RCVTIMEO;
  if (is_timeout && timerisset((const struct timeval *)value)) {
    mark(socket, MARK_TIMED);
    has_timed_socket = true;
  }
  return outcome;
}

// 0 if a read from the file would not block for a limited time.
static int64_t read_timeout_ns(int file, int flags) {
  struct timeval given = {0};
  struct timespec time;
  if (has_timed_socket && !(flags & MSG_DONTWAIT) && running_page()) {
    int kept_errno = errno;
    getsockopt(file, SOL_SOCKET, SO_RCVTIMEO, &given, &(socklen_t){sizeof given});
    errno = kept_errno;
  }
  TIMEVAL_TO_TIMESPEC(&given, &time);
  return timerisset(&given) && !(fcntl(file, F_GETFL) & O_NONBLOCK) ? ns_of(&time) : 0;
}

// Waits out the socket's own timeout on the virtual clock. If it fails, `errno` is the read's.
static bool may_read(int file, int flags) {
  int64_t timeout = read_timeout_ns(file, flags);
  struct pollfd asked = {.fd = file, .events = POLLIN};
  int ready = timeout ? WAIT(deadline_after(timeout), REAL(poll)(&asked, 1, limit_ms())) : 1;
  if (ready == 0) {
    errno = EAGAIN;
  }
  return ready > 0;
}

EXPORTED ssize_t read(int file, void *bytes, size_t most) {
  return may_read(file, 0) ? REAL(read)(file, bytes, most) : -1;
}

EXPORTED ssize_t readv(int file, const struct iovec *parts, int count) {
  return may_read(file, 0) ? REAL(readv)(file, parts, count) : -1;
}

EXPORTED ssize_t recv(int socket, void *bytes, size_t most, int flags) {
  return may_read(socket, flags) ? REAL(recv)(socket, bytes, most, flags) : -1;
}

EXPORTED ssize_t recvfrom(int socket, void *bytes, size_t most, int flags, __SOCKADDR_ARG from,
                          socklen_t *from_bytes) {
  return may_read(socket, flags) ? REAL(recvfrom)(socket, bytes, most, flags, from, from_bytes)
                                 : -1;
}

EXPORTED ssize_t recvmsg(int socket, struct msghdr *message, int flags) {
  return may_read(socket, flags) ? REAL(recvmsg)(socket, message, flags) : -1;
}
