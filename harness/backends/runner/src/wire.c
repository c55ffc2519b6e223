#include "wire.h"

// crc_tables[n][b] is the remainder of the byte b followed by n zeros, so that eight bytes go in a step.
static uint32_t crc_tables[8][256];

static void fill_crc_tables(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int zeros = 0; zeros < 8; zeros++) {
            for (int bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320u ^ (value >> 1) : value >> 1;
            crc_tables[zeros][byte] = value;
        }
    }
}

static inline uint32_t crc_of_word(uint32_t word, int zeros) {
    return crc_tables[zeros + 3][word & 0xff] ^ crc_tables[zeros + 2][word >> 8 & 0xff] ^
           crc_tables[zeros + 1][word >> 16 & 0xff] ^ crc_tables[zeros][word >> 24];
}

static uint32_t crc32(const void *data, size_t size) {
    if (!crc_tables[0][1]) fill_crc_tables();
    const uint8_t *bytes = data;
    uint32_t crc = 0xffffffffu, pair[2];
    for (; size >= sizeof pair; size -= sizeof pair, bytes += sizeof pair) {
        __builtin_memcpy(pair, bytes, sizeof pair);  // a freestanding build would call memcpy
        crc = crc_of_word(crc ^ pair[0], 4) ^ crc_of_word(pair[1], 0);
    }
    while (size--) crc = crc_tables[0][(crc ^ *bytes++) & 0xff] ^ (crc >> 8);
    return ~crc;
}

uint8_t *buffer_reserve(struct buffer *to, size_t size) {
    if (!to->data || size > to->capacity - to->size) {
        to->capacity = to->size + size + to->size / 2 + 256;
        to->data = realloc(to->data, to->capacity);
        if (!to->data) {
            static const char message[] = "the runner is out of memory\n";
            _exit(write(2, message, sizeof message - 1) < 0 ? 4 : 3);
        }
    }
    return to->data + to->size;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void put_bytes(struct buffer *to, const void *data, size_t size) {
    if (!size) return;
    memcpy(buffer_reserve(to, size), data, size);
    to->size += size;
}

void put_word(struct buffer *to, uint32_t word) { put_bytes(to, &word, sizeof word); }

static size_t padding_after(size_t size) { return (4 - size % 4) % 4; }

void put_blob(struct buffer *to, const void *data, size_t size) {
    put_word(to, (uint32_t)size);
    put_bytes(to, data, size);
    put_bytes(to, "\0\0\0", padding_after(size));
}

void put_text(struct buffer *to, const char *text) {
    if (!text) text = "";
    put_blob(to, text, strlen(text) + 1);
}

void put_frame(struct buffer *to, enum kind kind, uint32_t id, const void *payload, size_t size) {
    struct header header = {WIRE_MAGIC, WIRE_VERSION, (uint16_t)kind, id, (uint32_t)size, crc32(payload, size), 0};
    header.header_crc = crc32(&header, offsetof(struct header, header_crc));
    put_bytes(to, &header, sizeof header);
    put_bytes(to, payload, size);
}

static const uint8_t *take(struct reader *from, size_t size) {
    if (from->failed || size > from->left) {
        from->failed = true;
        return NULL;
    }
    const uint8_t *start = from->at;
    from->at += size;
    from->left -= size;
    return start;
}

uint32_t get_word(struct reader *from) {
    uint32_t word = 0;
    const uint8_t *at = take(from, sizeof word);
    if (at) memcpy(&word, at, sizeof word);
    return word;
}

uint32_t get_count(struct reader *from) {
    uint32_t count = get_word(from);
    if (count > from->left / 4) from->failed = true;
    return from->failed ? 0 : count;
}

struct words get_words(struct reader *from) {
    uint32_t count = get_count(from);
    return (struct words){(const void *)take(from, (size_t)count * 4), count};
}

struct blob get_blob(struct reader *from) {
    uint32_t size = get_word(from);
    const uint8_t *at = take(from, size);
    take(from, padding_after(size));
    return from->failed || !size ? (struct blob){NULL, 0} : (struct blob){at, size};
}

const char *get_text(struct reader *from) {
    struct blob text = get_blob(from);
    if (text.size && !text.at[text.size - 1]) return (const char *)text.at;
    from->failed = true;
    return "";
}

const char *header_problem(const struct header *header) {
    if (header->magic != WIRE_MAGIC) return "a frame does not start with the magic number";
    if (header->version != WIRE_VERSION) return "a frame has another protocol version";
    if (header->header_crc != crc32(header, offsetof(struct header, header_crc))) return "a frame's header is damaged";
    if (header->length > WIRE_MAX_PAYLOAD) return "a frame is over the size limit";
    return NULL;
}

// Grows the buffer as bytes arrive, so that a length that was only announced costs no memory.
static bool read_more(int fd, struct buffer *to, size_t size) {
    while (size) {
        size_t step = size < (1u << 20) ? size : (1u << 20);
        ssize_t got = read(fd, buffer_reserve(to, step), step);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return false;
        to->size += (size_t)got;
        size -= (size_t)got;
    }
    return true;
}

bool read_frame(int fd, struct buffer *frame, const char **problem) {
    static const char truncated[] = "the stream ended inside a frame";
    frame->size = 0;
    if (!read_more(fd, frame, sizeof(struct header))) {
        *problem = frame->size ? truncated : NULL;
        return false;
    }
    struct header header = frame_header(frame);
    if ((*problem = header_problem(&header))) return false;
    if (!read_more(fd, frame, header.length)) {
        *problem = truncated;
    } else if (crc32(frame->data + sizeof header, header.length) != header.payload_crc) {
        *problem = "a frame's payload is damaged";
    }
    return !*problem;
}

struct header frame_header(const struct buffer *frame) {
    struct header header;
    memcpy(&header, frame->data, sizeof header);
    return header;
}

struct reader frame_payload(const struct buffer *frame) {
    return (struct reader){frame->data + sizeof(struct header), frame_header(frame).length, false};
}

bool flush(int fd, struct buffer *buffer) {
    for (size_t done = 0; done < buffer->size;) {
        ssize_t wrote = write(fd, buffer->data + done, buffer->size - done);
        if (wrote < 0 && errno == EINTR) continue;
        if (wrote <= 0) return false;
        done += (size_t)wrote;
    }
    buffer->size = 0;
    return true;
}
