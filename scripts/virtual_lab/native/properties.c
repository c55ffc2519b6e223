/* Preloaded into adbd to give it the phone's properties, so that `adb devices -l` shows the model. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void load_properties(void) {
  /* The shells that adbd starts must not inherit its libraries. */
  unsetenv("LD_PRELOAD");
  unsetenv("LD_LIBRARY_PATH");
  /* Away from Android, libbase keeps properties in a table inside the process. */
  void *libbase = dlopen("libbase.so.0", RTLD_NOW);
  int (*set)(const char *, const char *) = libbase ? dlsym(libbase, "__system_property_set") : NULL;
  FILE *file = set ? fopen("/system/build.prop", "re") : NULL;
  if (!file) return;
  for (char name[128], value[92]; fscanf(file, " %127[^=]=%91[^\n]", name, value) == 2;) set(name, value);
  fclose(file);
}
