#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned char byte;
void move_any(void *, const void *, size_t), move_known(void *, const void *, size_t);
void fill_any(void *, byte, size_t), fill_known(void *, byte, size_t);

enum { SIZE = 8192, MIDDLE = 2700 };
static byte pattern[SIZE], found[SIZE], expected[SIZE];

static void compare(const char *what, int length, int distance) {
    if (memcmp(found, expected, SIZE)) printf("%s of %d bytes at distance %d\n", what, length, distance);
    memcpy(found, pattern, SIZE);
    memcpy(expected, pattern, SIZE);
}

int main(void) {
    for (int at = 0; at < SIZE; at++) pattern[at] = found[at] = expected[at] = at * 7 + at / 256;
    move_any(NULL, NULL, 0);
    fill_any(NULL, 1, 0);
    for (int length = 0; length < 2500; length += length < 140 ? 1 : 477) {
        for (int known = 0; known < 2; known++) {
            /* The spans are apart, they touch, they overlap a little, and they overlap nearly all. */
            for (int distance = -length - 2; distance <= length + 2; distance++) {
                if (abs(distance) > 34 && abs(distance) < length - 2) continue;
                (known ? move_known : move_any)(found + MIDDLE + distance, found + MIDDLE, length);
                memmove(expected + MIDDLE + distance, expected + MIDDLE, length);
                compare("a move", length, distance);
            }
            (known ? fill_known : fill_any)(found + 3, 0x80 + length, length);
            memset(expected + 3, 0x80 + length, length);
            compare("a fill", length, 0);
        }
    }
    puts("done");
}
