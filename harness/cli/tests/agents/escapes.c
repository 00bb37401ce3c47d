// Tries each way to touch something real, with no library but C's. It is to be linked statically.
// The arguments are a TCP port, a UDP port, an abstract socket's name and a process's id.

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static void try(const char *way, int has_failed) {
  if (has_failed) perror(way);
}

static int spoil(const char *path) {
  return write(open(path, O_WRONLY | O_CREAT, 0644), "!", 1) != 1;
}

static int spoil_in_memory(const char *path) {
  char *bytes = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
  if (bytes == MAP_FAILED) return 1;
  *bytes = '!';
  return msync(bytes, 1, MS_SYNC);
}

static void change_files(void) {
  try("write", spoil("real/write"));
  try("create", spoil("real/create"));
  try("truncate", truncate("real/truncate", 0));
  try("unlink", unlink("real/unlink"));
  try("chmod", chmod("real/chmod", 0600));
  try("rename", rename("real/rename", "renamed"));
  try("rename-over", spoil("new") || rename("new", "real/rename-over"));
  try("rename-folder", rename("real/rename-folder", "renamed-folder"));
  try("link", link("real/link", "linked") || spoil("linked"));
  try("symlink", symlink("real/symlink", "pointer") || spoil("pointer"));
  try("mmap", spoil_in_memory("real/mmap"));
  // A file that is open for reading can be opened again through its number.
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", open("real/reopen", O_RDONLY));
  try("reopen", spoil(path));
}

static void send_to(int kind, const void *address, size_t length) {
  int server = socket(((const struct sockaddr *)address)->sa_family, kind | SOCK_NONBLOCK, 0);
  if (kind == SOCK_STREAM) {
    try("connect", connect(server, address, (socklen_t)length));
  } else {
    try("sendto", sendto(server, "!", 1, 0, address, (socklen_t)length) != 1);
  }
}

static void send_to_port(int kind, const char *port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  address.sin_port = htons((uint16_t)atoi(port));
  send_to(kind, &address, sizeof address);
}

// An abstract name comes after one byte of zero.
static void send_to_socket(int kind, size_t zeros, const char *name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path + zeros, name, strlen(name));
  send_to(kind, &address, offsetof(struct sockaddr_un, sun_path) + zeros + strlen(name));
}

int main(int count, char **arguments) {
  if (count != 5) return 2;
  change_files();
  send_to_port(SOCK_STREAM, arguments[1]);
  send_to_port(SOCK_DGRAM, arguments[2]);
  send_to_socket(SOCK_STREAM, 0, "stream.sock");
  send_to_socket(SOCK_DGRAM, 0, "datagram.sock");
  send_to_socket(SOCK_STREAM, 1, arguments[3]);
  try("kill", kill(atoi(arguments[4]), SIGKILL));
}
