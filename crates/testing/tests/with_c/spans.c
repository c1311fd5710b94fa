#include <stdio.h>
#include <string.h>

typedef unsigned char byte;
void move_any(void *, const void *, size_t), move_known(void *, const void *, size_t);
void fill_any(void *, byte, size_t), fill_known(void *, byte, size_t);

enum { SIZE = 1024, MIDDLE = 400 };
static byte pattern[SIZE], found[SIZE], expected[SIZE];

static void compare(const char *what, size_t length, int distance) {
    if (memcmp(found, expected, SIZE)) printf("%s of %zu bytes at distance %d\n", what, length, distance);
    memcpy(found, pattern, SIZE);
    memcpy(expected, pattern, SIZE);
}

int main(void) {
    for (int at = 0; at < SIZE; at++) pattern[at] = found[at] = expected[at] = at * 7 + at / 256;
    move_any(NULL, NULL, 0);
    fill_any(NULL, 1, 0);
    for (size_t length = 0; length < 200; length++) {
        for (int known = 0; known < 2; known++) {
            for (int distance = -210; distance < 210; distance += distance < -40 || distance > 40 ? 13 : 1) {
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
