/* What every suite starts with. Each argument, and last the result, goes from a slot of `sent` to one of `received`. */

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Optimizing these would only take time. */
#define CHECKER __attribute__((optimize("O0"))) static int

_Alignas(64) unsigned char sent[SLOTS][SLOT_SIZE], received[SLOTS][SLOT_SIZE];
/* The low bits of aggregates' addresses that should be zero. */
long misalignment;

/* A callee owns its aggregates. */
__attribute__((noipa)) void scribble(void *aggregate, unsigned long size) {
    memset(aggregate, 0x5a, size);
}

static int signature_in_hand;

static void report_crash(int number) {
    printf("%d gets the signal %d\n", signature_in_hand, number);
    exit(1);
}

/* Prints a line that starts with the signature's number if anything is wrong. */
__attribute__((noipa)) static void try(int signature, const char *direction, void (*call)(void), int (*check)(void)) {
    signature_in_hand = signature;
    signal(SIGSEGV, report_crash);
    for (int round = 0; round < 4; round++) {
        for (int slot = 0; slot < SLOTS; slot++)
            for (int byte = 0; byte < SLOT_SIZE; byte++)
                received[slot][byte] = ~(sent[slot][byte] = rand());
        misalignment = 0;
        call();
        int slot = check();
        if (slot >= 0 || misalignment) {
            printf("%d %s: slot %d differs, misalignment %ld\n", signature, direction, slot, misalignment);
            fflush(stdout);
            return;
        }
    }
}
