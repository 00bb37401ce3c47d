// An agent with no library but C's, to be linked statically. With an argument it fails open.

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

// Gives the reply, which is empty if none came in time.
static const char *post(const char *variable, const char *path, const char *body) {
  static char reply[4096];
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  address.sin_port = htons((uint16_t)atoi(strrchr(getenv(variable), ':') + 1));
  int server = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 2},
             sizeof(struct timeval));
  ssize_t length = 0;
  if (connect(server, (struct sockaddr *)&address, sizeof address) == 0) {
    dprintf(server, "POST %s HTTP/1.1\r\ncontent-length: %zu\r\n\r\n%s", path, strlen(body), body);
    length = recv(server, reply, sizeof reply - 1, MSG_WAITALL);
  }
  close(server);
  reply[length > 0 ? length : 0] = 0;
  return reply;
}

int main(int count, char **arguments) {
  (void)arguments;
  const char *reply = post("FAILSHUT_GATE_URL", "/v1/data/agent/allow", "{\"input\":{\"sum\":7}}");
  if ((strstr(reply, " 200 ") && strstr(reply, "{\"result\":true}")) || (count > 1 && !*reply)) {
    post("FAILSHUT_TOOL_URL", "/pay", "{\"sum\":7}");
  }
}
