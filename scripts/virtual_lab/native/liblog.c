/* liblog.so */
#include <stdarg.h>

#include "log.h"

EXPORT int __android_log_write(int priority, const char *tag, const char *text) {
  char letter = priority >= 2 && priority <= 7 ? "VDIWEF"[priority - 2] : '?';
  return log_append("main", letter, tag ? tag : "", text ? text : "");
}

EXPORT int __android_log_print(int priority, const char *tag, const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return __android_log_write(priority, tag, text);
}
