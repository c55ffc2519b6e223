/* Operand types, logging and allocation. */
#include "nnapi.h"

enum { LAST_TYPE = LAB_API >= 30 ? 15 : LAB_API == 29 ? 13 : 5 };

static const struct {
  uint8_t bytes;
  bool scalar;
  enum { UNSCALED, ANY_SCALE, SCALED } scale;
  int32_t least_zero_point, greatest_zero_point;
} TYPES[] = {
    {4, true, UNSCALED, 0, 0},     /* FLOAT32 */
    {4, true, UNSCALED, 0, 0},     /* INT32 */
    {4, true, UNSCALED, 0, 0},     /* UINT32 */
    {4, false, UNSCALED, 0, 0},    /* TENSOR_FLOAT32 */
    {4, false, ANY_SCALE, 0, 0},   /* TENSOR_INT32 */
    {1, false, SCALED, 0, 255},    /* TENSOR_QUANT8_ASYMM */
    {1, true, UNSCALED, 0, 0},     /* BOOL */
    {2, false, SCALED, 0, 0},      /* TENSOR_QUANT16_SYMM */
    {2, false, UNSCALED, 0, 0},    /* TENSOR_FLOAT16 */
    {1, false, UNSCALED, 0, 0},    /* TENSOR_BOOL8 */
    {2, true, UNSCALED, 0, 0},     /* FLOAT16 */
    {1, false, UNSCALED, 0, 0},    /* TENSOR_QUANT8_SYMM_PER_CHANNEL */
    {2, false, SCALED, 0, 65535},  /* TENSOR_QUANT16_ASYMM */
    {1, false, SCALED, 0, 0},      /* TENSOR_QUANT8_SYMM */
    {1, false, SCALED, -128, 127}, /* TENSOR_QUANT8_ASYMM_SIGNED */
    {0, true, UNSCALED, 0, 0},     /* MODEL */
};

void trace(const char *text) { log_append("main", 'D', "NNAPI", text); }

int refusal(const char *function, const char *condition, int code) {
  char text[512];
  snprintf(text, sizeof text, "%s returns %d; it requires %s", function, code, condition);
  log_append("main", 'E', "NNAPI", text);
  return code;
}

void *resized(void *block, size_t size) {
  block = realloc(block, size ? size : 1);
  if (!block) abort();
  return block;
}

void *zeroed(size_t size) { return memset(resized(NULL, size), 0, size); }

void set_words(Words *words, const void *items, uint32_t count) {
  words->items = resized(words->items, count * sizeof *words->items);
  words->count = count;
  if (count) memcpy(words->items, items, count * sizeof *words->items);
}

bool is_scalar(int32_t type) { return TYPES[type].scalar; }

/* 0 if the shape is not fully known. */
uint64_t byte_size(int32_t type, Words shape) {
  uint64_t size = is_scalar(type) || shape.count ? TYPES[type].bytes : 0;
  for (uint32_t i = 0; i < shape.count && size <= UINT32_MAX; i++) size *= shape.items[i];
  return size;
}

int check_type(const OperandType *type) {
  REQUIRE(type->type >= 0 && type->type <= LAST_TYPE, BAD_DATA);
  REQUIRE(!type->rank || (type->extents && !is_scalar(type->type)), BAD_DATA);
  REQUIRE(byte_size(type->type, (Words){type->rank, (uint32_t *)type->extents}) <= UINT32_MAX, BAD_DATA);
  REQUIRE(type->scale == 0 ? TYPES[type->type].scale != SCALED
                           : TYPES[type->type].scale != UNSCALED && type->scale > 0,
          BAD_DATA);
  REQUIRE(type->zero_point >= TYPES[type->type].least_zero_point, BAD_DATA);
  REQUIRE(type->zero_point <= TYPES[type->type].greatest_zero_point, BAD_DATA);
  return NO_ERROR;
}
