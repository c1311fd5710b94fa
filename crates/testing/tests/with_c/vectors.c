#include <stdio.h>
#include <string.h>

typedef int ints __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));

ints turn(int, ints, double, floats, ints, ints, ints, ints, ints, float, long, ints, ints);

ints weigh(int n, ints a, double x, floats v, ints b, ints c, ints d, ints e, ints f, float y, long m, ints g, ints h) {
    ints sum = a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f + 17 * g + 19 * h + (ints)v;
    return sum + (ints){n, x, y, m};
}

int main(void) {
    ints each[8];
    for (int at = 0; at < 32; at++) each[at / 4][at % 4] = at * at - 100;
    floats v = {1.5, -2.5, 3.5, 4.5};
    ints a = each[0], b = each[1], c = each[2], d = each[3], e = each[4], f = each[5], g = each[6], h = each[7];
    ints found = turn(1, a, 20, v, b, c, d, e, f, 300, 4000, g, h);
    ints expected = weigh(1, b, 20, v, c, d, e, f, g, 300, 4000, h, a) - a;
    if (memcmp(&found, &expected, sizeof found)) printf("%d %d %d %d\n", found[0], found[1], found[2], found[3]);
    puts("done");
}
