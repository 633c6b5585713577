// The entry point of a test program that is linked against Android's libc without the NDK's startup files.
#include <stdint.h>

// Each list begins with -1 and ends with 0.
struct Lists {
  const intptr_t *preinit, *init, *fini;
};

int main(int count, char** arguments);
_Noreturn void __libc_init(void* kernel_arguments, void (*unused)(void), int (*entry)(int, char**),
                           const struct Lists* lists);

_Noreturn void enter_libc(void* kernel_arguments) {
  static const intptr_t empty[] = {-1, 0};
  __libc_init(kernel_arguments, 0, main, &(struct Lists){empty, empty, empty});
}

// The kernel's arguments are at the top of the stack.
__asm__(".pushsection .text; .global _start; _start:\n"
#ifdef __aarch64__
        "mov x0, sp; bl enter_libc\n"
#else
        "movq %rsp, %rdi; call enter_libc@PLT\n"
#endif
        ".popsection");
