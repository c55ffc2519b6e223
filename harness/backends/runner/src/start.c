// The entry point of an Android build, which has no crt files to link.
#include "libc.h"

#ifdef __ANDROID__

int main(int argc, char **argv);

__attribute__((used, visibility("hidden"))) void start_c(void *raw_args) {
    static void *no_constructors[8];
    __libc_init(raw_args, NULL, main, no_constructors);
}

__asm__(".text\n.globl _start\n.type _start, %function\n_start:\n"
#if defined(__aarch64__)
        "mov x29, #0\nmov x30, #0\nmov x0, sp\nb start_c\n"
#elif defined(__x86_64__)
        "xor %ebp, %ebp\nmov %rsp, %rdi\nand $-16, %rsp\ncall start_c\n"
#else
        "mov r0, sp\nb start_c\n"
#endif
);

#endif
