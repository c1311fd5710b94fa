// Makes the calls that a file lists, and prints what each gives. The table of entries is appended to this.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

typedef unsigned long Word;
typedef struct { Word bits, kind; } Words;
typedef Words Entry(Word, Word, Word, Word, double, double);
typedef union { Word bits; double value; } Float;

extern Entry *const entries[];
static sigjmp_buf trapped;

static void on_trap(int number) { siglongjmp(trapped, number); }

int main(int count, char **arguments) {
    FILE *calls = fopen(arguments[count - 1], "r");
    struct sigaction action = {.sa_handler = on_trap};
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    Word entry, a, b, c, d;
    Float x, y;
    while (fscanf(calls, "%lu %lu %lu %lu %lu %lu %lu", &entry, &a, &b, &c, &d, &x.bits, &y.bits) == 7) {
        if (sigsetjmp(trapped, 1)) {
            puts("trap");
        } else {
            Words result = entries[entry](a, b, c, d, x.value, y.value);
            printf("%lu %lu\n", result.bits, result.kind);
        }
    }
}
