/* A tour of the C API: build a function, compile it to text, run it, redefine what it calls, and catch its trap.
 *
 *     cc tour.c $(pkg-config --cflags --libs tinsmith)
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tinsmith.h>

static const TinsmithType two_numbers[] = {TINSMITH_I64, TINSMITH_I64};
static const TinsmithSignature unary = {.params = two_numbers, .param_count = 1, .results = two_numbers, .result_count = 1};
static const TinsmithSignature binary = {.params = two_numbers, .param_count = 2, .results = two_numbers, .result_count = 1};

static void check(TinsmithError *error) {
    if (error) {
        fprintf(stderr, "%s\n", tinsmith_error_message(error));
        exit(1);
    }
}

/* int64_t mean(int64_t count, int64_t divisor) { return (term(count) + ... + term(1)) / divisor; } */
static TinsmithModule *build_mean(void) {
    TinsmithModule *m = tinsmith_module_new();
    TinsmithSymbol term;
    check(tinsmith_module_declare_function(m, "term", &unary, 0, &term));
    check(tinsmith_function_begin(m, "mean", &binary, TINSMITH_EXPORT, NULL));

    TinsmithBlock loop = tinsmith_build_block(m, false), done = tinsmith_build_block(m, false);
    TinsmithVariable sum = tinsmith_build_variable(m, TINSMITH_I64);
    TinsmithValue count = tinsmith_build_param(m, 0), index = tinsmith_build_block_param(m, loop, TINSMITH_I64);
    tinsmith_build_brnz(m, count, (TinsmithEdge){loop, &count, 1}, (TinsmithEdge){.target = done});

    tinsmith_build_in(m, loop);
    TinsmithValue value = tinsmith_build_call(m, term, &index, 1, NULL, 0);
    tinsmith_build_set(m, sum, tinsmith_build_binary(m, "iadd", tinsmith_build_get(m, sum), value));
    TinsmithValue next = tinsmith_build_binary(m, "isub", index, tinsmith_build_int(m, TINSMITH_I64, 1));
    tinsmith_build_brnz(m, next, (TinsmithEdge){loop, &next, 1}, (TinsmithEdge){.target = done});

    tinsmith_build_in(m, done);
    tinsmith_build_at(m, "mean.src", 4, 12);
    TinsmithValue mean = tinsmith_build_binary(m, "sdiv traps", tinsmith_build_get(m, sum), tinsmith_build_param(m, 1));
    tinsmith_build_return(m, &mean, 1);
    check(tinsmith_function_end(m));
    return m;
}

static TinsmithModule *parse(TinsmithLanguage language, const char *text) {
    TinsmithModule *module;
    check(tinsmith_module_parse(language, "term", text, strlen(text), false, &module));
    return module;
}

static int64_t square(int64_t x) { return x * x; }

struct Call {
    int64_t (*mean)(int64_t, int64_t);
    int64_t count, divisor, result;
};

static void make_call(void *data) {
    struct Call *call = data;
    call->result = call->mean(call->count, call->divisor);
}

static void show(struct Call call) {
    TinsmithError *error = tinsmith_catch_traps(make_call, &call);
    if (error)
        printf("%s\n", tinsmith_error_message(error));
    else
        printf("%" PRId64 "\n", call.result);
    tinsmith_error_free(error);
}

int main(void) {
    TinsmithModule *mean = build_mean();
    TinsmithModule *squares = parse(TINSMITH_LANGUAGE_QBE, "export function l $term(l %x) {\n"
                                                           "@start\n %y =l call $square(l %x)\n ret %y\n}");
    TinsmithModule *plain = parse(TINSMITH_LANGUAGE_TIN, "export function term(x:i64) -> i64 {\n return x\n}");

    TinsmithOptions *options = tinsmith_options_new();
    TinsmithBuffer *assembly;
    check(tinsmith_options_set(options, "target", "arm64"));
    check(tinsmith_compile(mean, options, &assembly));
    printf("divides with %.4s\n", strstr(tinsmith_buffer_data(assembly), "sdiv"));
    tinsmith_buffer_free(assembly);
    tinsmith_options_free(options);

    TinsmithEngine *engine;
    TinsmithFunction function;
    TinsmithCode patch;
    check(tinsmith_engine_new(NULL, &engine));
    check(tinsmith_engine_bind_function(engine, "square", (TinsmithFunction)square, &unary));
    check(tinsmith_engine_add(engine, squares, NULL, NULL));
    check(tinsmith_engine_add(engine, mean, NULL, NULL));
    check(tinsmith_engine_function(engine, "mean", &binary, &function));
    struct Call call = {.mean = (int64_t(*)(int64_t, int64_t))function, .count = 5, .divisor = 5};
    show(call);
    check(tinsmith_engine_redefine(engine, plain, NULL, &patch));
    show(call);
    check(tinsmith_engine_free_code(engine, &patch, 1));
    show(call);
    call.divisor = 0;
    show(call);

    tinsmith_engine_free(engine);
    tinsmith_module_free(plain);
    tinsmith_module_free(squares);
    tinsmith_module_free(mean);
    return tinsmith_handle_count() != 0;
}
