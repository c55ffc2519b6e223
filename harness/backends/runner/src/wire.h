// Frames and their payloads. docs/runner.md defines the protocol; wire.py is the host's side.
#pragma once

#include "libc.h"

#define WIRE_MAGIC 0x4855504eu  // "NPUH"
#define WIRE_VERSION 1
#define WIRE_MAX_PAYLOAD (1u << 30)

enum kind {
    KIND_OPEN = 1,
    KIND_JOB = 2,
    KIND_CANARY = 3,
    KIND_PHASE = 16,
    KIND_LOG = 17,
    KIND_REPLY = 18,
    KIND_LAST_REPLY = 19,
    KIND_DIED = 20,
    KIND_DEADLINE = 21,
    KIND_FATAL = 22,
};

enum phase { PHASE_BUILD, PHASE_SUPPORT, PHASE_COMPILE, PHASE_EXECUTE };

struct header {
    uint32_t magic;
    uint16_t version, kind;
    uint32_t id, length, payload_crc, header_crc;
};

struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

// Reads past the end give zeros and set `failed`, so a parser checks once, before it acts.
struct reader {
    const uint8_t *at;
    size_t left;
    bool failed;
};

struct words {
    const uint32_t *at;
    uint32_t count;
};

struct blob {
    const uint8_t *at;  // NULL when empty
    uint32_t size;
};

// Makes room for `size` more bytes and returns where they go. Exits if memory runs out.
uint8_t *buffer_reserve(struct buffer *to, size_t size);
void buffer_free(struct buffer *buffer);
void put_bytes(struct buffer *to, const void *data, size_t size);
void put_word(struct buffer *to, uint32_t word);
void put_blob(struct buffer *to, const void *data, size_t size);
void put_text(struct buffer *to, const char *text);
void put_frame(struct buffer *to, enum kind kind, uint32_t id, const void *payload, size_t size);

uint32_t get_word(struct reader *from);
// A count of items that each take at least a word, so that a false one cannot cause a huge allocation.
uint32_t get_count(struct reader *from);
struct words get_words(struct reader *from);
struct blob get_blob(struct reader *from);
const char *get_text(struct reader *from);

// NULL if the header is sound, and otherwise what is wrong with it.
const char *header_problem(const struct header *header);
// Reads one whole frame into `frame`. Returns false at the end of the stream, with `*problem` set
// unless the stream ended cleanly between frames.
bool read_frame(int fd, struct buffer *frame, const char **problem);
struct header frame_header(const struct buffer *frame);
struct reader frame_payload(const struct buffer *frame);
// Writes the buffer in one call where the system allows it, and empties it.
bool flush(int fd, struct buffer *buffer);
