/* The checks that the tests in C share. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tinsmith.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define SUCCEEDS(call) ends(__LINE__, call, TINSMITH_OK, "no error")
#define FAILS(call, kind, words) ends(__LINE__, call, TINSMITH_ERROR_##kind, words)

static void fail(int line, const char *what) {
    fprintf(stderr, "line %d: %s\n", line, what);
    exit(1);
}

static void ends(int line, TinsmithError *error, TinsmithErrorKind kind, const char *words) {
    if (tinsmith_error_kind(error) != kind || !strstr(tinsmith_error_message(error), words))
        fail(line, tinsmith_error_message(error));
    tinsmith_error_free(error);
}
