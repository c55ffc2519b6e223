/* Calls to a driver's process, a connection for each. wire.py is the other end, and gives the layout. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "nnapi.h"

/* What a driver can make its caller's process do. */
enum { CRASH_CLIENT = 1, MAKE_NOISE = 2 };

typedef struct {
  const Model **models;
  uint32_t count;
} Graphs;

void use_binder(void) {
  static _Atomic pid_t owner;
  pid_t first = 0;
  if (atomic_compare_exchange_strong(&owner, &first, getpid()) || first == getpid()) return;
  log_append("crash", 'F', "libbinder", "libbinder ProcessState can not be used after fork");
  abort();
}

void put_raw(Parcel *parcel, const void *bytes, size_t length) {
  if (parcel->position + length > parcel->size) {
    parcel->size = 2 * (parcel->position + length);
    parcel->bytes = resized(parcel->bytes, parcel->size);
  }
  if (length) memcpy(parcel->bytes + parcel->position, bytes, length);
  parcel->position += length;
}

void put_word(Parcel *parcel, uint32_t word) { put_raw(parcel, &word, sizeof word); }

static void put_words(Parcel *parcel, Words words) {
  put_word(parcel, words.count);
  put_raw(parcel, words.items, words.count * sizeof *words.items);
}

const void *take_bytes(Parcel *parcel, size_t *length) {
  *length = take_word(parcel);
  if (*length > parcel->size - parcel->position) abort();
  parcel->position += *length;
  return parcel->bytes + parcel->position - *length;
}

uint32_t take_word(Parcel *parcel) {
  uint32_t word;
  if (parcel->size - parcel->position < sizeof word) abort();
  memcpy(&word, parcel->bytes + parcel->position, sizeof word);
  parcel->position += sizeof word;
  return word;
}

/* A model's place among the request's graphs. One that is new is added, with those that it refers to. */
static uint32_t number_of(Graphs *graphs, const Model *model) {
  for (uint32_t i = 0; i < graphs->count; i++)
    if (graphs->models[i] == model) return i;
  uint32_t number = graphs->count++;
  graphs->models = resized(graphs->models, graphs->count * sizeof model);
  graphs->models[number] = model;
  for (uint32_t i = 0; i < model->operand_count; i++)
    if (model->operands[i].graph) number_of(graphs, model->operands[i].graph);
  return number;
}

static void put_operand(Parcel *parcel, Graphs *graphs, const Operand *operand) {
  put_word(parcel, operand->type);
  put_word(parcel, operand->lifetime);
  put_raw(parcel, &operand->scale, sizeof operand->scale);
  put_word(parcel, operand->zero_point);
  put_word(parcel, operand->channel_axis);
  put_word(parcel, operand->graph ? number_of(graphs, operand->graph) : 0);
  put_words(parcel, operand->shape);
  put_words(parcel, operand->channel_scales);
  put_word(parcel, operand->length);
  put_raw(parcel, operand->value, operand->length);
}

static void put_graph(Parcel *parcel, Graphs *graphs, const Model *model) {
  put_word(parcel, model->operand_count);
  for (uint32_t i = 0; i < model->operand_count; i++) put_operand(parcel, graphs, &model->operands[i]);
  put_word(parcel, model->operation_count);
  for (uint32_t i = 0; i < model->operation_count; i++) {
    put_word(parcel, model->operations[i].type);
    put_words(parcel, model->operations[i].inputs);
    put_words(parcel, model->operations[i].outputs);
  }
  put_words(parcel, model->inputs);
  put_words(parcel, model->outputs);
}

static void put_arguments(Parcel *parcel, const Request *request) {
  for (uint32_t i = 0; i < request->model->inputs.count; i++) {
    put_words(parcel, request->inputs[i].shape);
    put_word(parcel, request->inputs[i].length);
    put_raw(parcel, request->inputs[i].buffer, request->inputs[i].length);
  }
  for (uint32_t i = 0; i < request->model->outputs.count; i++) {
    put_words(parcel, request->outputs[i].shape);
    put_word(parcel, request->outputs[i].buffer ? request->outputs[i].length : UINT32_MAX);
  }
}

static Parcel parcel_of(const Request *request) {
  Parcel parcel = {0};
  Graphs graphs = {0};
  if (request->model) number_of(&graphs, request->model);
  put_word(&parcel, request->call);
  put_word(&parcel, request->token);
  put_word(&parcel, request->model && request->model->relaxed);
  put_word(&parcel, graphs.count);
  for (uint32_t i = 0; i < graphs.count; i++) put_graph(&parcel, &graphs, graphs.models[i]);
  if (request->call == EXECUTE) put_arguments(&parcel, request);
  free(graphs.models);
  return parcel;
}

static bool move_all(int fd, void *bytes, size_t length, bool sending) {
  for (uint8_t *next = bytes; length;) {
    ssize_t moved = sending ? send(fd, next, length, MSG_NOSIGNAL) : recv(fd, next, length, 0);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    next += moved;
    length -= moved;
  }
  return true;
}

/* The connection on which the reply will come, or -1. */
static int send_request(const Device *device, const Request *request) {
  use_binder();
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/dev/lab/%s.socket", device->name);
  Parcel parcel = parcel_of(request);
  uint64_t size = parcel.position;
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  bool sent = fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof address) &&
              move_all(fd, &size, sizeof size, true) && move_all(fd, parcel.bytes, size, true);
  free(parcel.bytes);
  if (!sent && fd >= 0) close(fd);
  return sent ? fd : -1;
}

static bool receive_reply(int fd, Parcel *reply) {
  uint64_t size;
  if (!move_all(fd, &size, sizeof size, false)) return false;
  *reply = (Parcel){resized(NULL, size), size, 0};
  return move_all(fd, reply->bytes, size, false);
}

static void misbehave(uint32_t effects) {
  if (effects & MAKE_NOISE) {
    for (uint32_t i = 0; i < 1 << 16; i++) putchar(i * 2654435761u >> 24);
    fflush(stdout);
    for (uint32_t i = 0; i < 1 << 12; i++) fwrite("\xff\0noise\r\n\x1b[0m\x80\x81\n", 1, 16, stderr);
  }
  if (effects & CRASH_CLIENT) {
    log_append("crash", 'F', "libc", "Fatal signal 11 (SIGSEGV), code 1 (SEGV_MAPERR) in libneuralnetworks.so");
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
  }
}

/* Returns the driver's status. The caller frees `reply->bytes`, whatever that is. */
int transact(const Device *device, const Request *request, Parcel *reply) {
  *reply = (Parcel){0};
  if (is_adder(device)) return adder_answer(device, request, reply);
  int fd = send_request(device, request);
  bool answered = fd >= 0 && receive_reply(fd, reply);
  if (fd >= 0) close(fd);
  int code = answered ? (int)take_word(reply) : DEAD_OBJECT;
  if (answered)
    misbehave(take_word(reply));
  else
    log_append("main", 'E', "NNAPI", "transaction failed: the driver is dead");
  return LAB_API < 30 && code > UNAVAILABLE_DEVICE ? OP_FAILED : code;
}

/* A driver that is hung, and so never answers, is alive. */
bool driver_is_alive(const Device *device) {
  if (is_adder(device)) return true;
  Parcel reply = {0};
  int fd = send_request(device, &(Request){.call = PING});
  if (fd < 0) return false;
  bool alive = !poll(&(struct pollfd){fd, POLLIN, 0}, 1, 200) || receive_reply(fd, &reply);
  close(fd);
  free(reply.bytes);
  return alive;
}
