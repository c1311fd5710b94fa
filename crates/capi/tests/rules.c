/* What the example leaves out: the rest of the core builder, and every kind of misuse. */
#include "expect.h"

static const TinsmithType word = TINSMITH_I64;
static const TinsmithSignature unary = {.params = &word, .param_count = 1, .results = &word, .result_count = 1};
static const TinsmithSignature nothing;

static void handles(void) {
    TinsmithModule *freed = tinsmith_module_new(), *module = tinsmith_module_new(), *parsed = NULL;
    TinsmithBuffer *buffer = NULL;
    tinsmith_module_free(freed);
    tinsmith_module_free(freed);
    tinsmith_module_free(NULL);
    tinsmith_buffer_free((TinsmithBuffer *)module);
    FAILS(tinsmith_compile(freed, NULL, &buffer), MISUSE, "the module's handle is freed");
    FAILS(tinsmith_compile(NULL, NULL, &buffer), MISUSE, "the module's handle is null");
    FAILS(tinsmith_compile(module, (TinsmithOptions *)module, &buffer), MISUSE, "of another kind");
    FAILS(tinsmith_compile(module, NULL, NULL), MISUSE, "`buffer` is null");
    EXPECT(!buffer && !tinsmith_buffer_data(buffer) && tinsmith_buffer_size(buffer) == 0);
    EXPECT(tinsmith_build_int(freed, TINSMITH_I8, 1) == TINSMITH_NONE && tinsmith_build_param(NULL, 0) == TINSMITH_NONE);
    FAILS(tinsmith_function_begin(module, NULL, &unary, 0, NULL), MISUSE, "`name` is null");
    FAILS(tinsmith_function_begin(module, "\xff", &unary, 0, NULL), MISUSE, "not UTF-8");
    FAILS(tinsmith_function_begin(module, "f", NULL, 0, NULL), MISUSE, "`signature` is null");
    FAILS(tinsmith_function_begin(module, "f", &(TinsmithSignature){.param_count = 1}, 0, NULL), MISUSE, "`params` is null");
    FAILS(tinsmith_function_begin(module, "f", &unary, TINSMITH_THREAD_LOCAL, NULL), MISUSE, "attributes");
    FAILS(tinsmith_module_parse(7, "a", "", 0, false, &parsed), MISUSE, "7 is not a language");

    TinsmithError *error = tinsmith_module_parse(TINSMITH_LANGUAGE_TIN, "a.tin", "\n data {", 8, false, &parsed);
    const TinsmithLocation *location = tinsmith_error_location(error);
    EXPECT(!parsed && !strcmp(location->file, "a.tin") && location->line == 2 && location->column == 7);
    FAILS(error, SOURCE, "a.tin:2:7");
    EXPECT(tinsmith_error_kind(error) == TINSMITH_ERROR_MISUSE && !tinsmith_error_location(error));

    TinsmithOptions *options = tinsmith_options_new();
    FAILS(tinsmith_options_set(options, "traget", "rv64"), MISUSE, "did you mean `target`");
    FAILS(tinsmith_options_set(options, "level", "9"), MISUSE, "the choices are 0, 1, 2, 3");
    SUCCEEDS(tinsmith_options_set(options, "emit", "obj"));
    SUCCEEDS(tinsmith_compile(module, options, &buffer));
    EXPECT(tinsmith_buffer_size(buffer) > 64 && !memcmp(tinsmith_buffer_data(buffer), "\177ELF", 4));
    tinsmith_buffer_free(buffer);
    tinsmith_options_free(options);
    /* With a function half built. */
    SUCCEEDS(tinsmith_function_begin(module, "f", &unary, 0, NULL));
    FAILS(tinsmith_compile(module, NULL, &buffer), MISUSE, "a function is being built");
    tinsmith_module_free(module);
}

static TinsmithError *with_operation(TinsmithModule *m, const char *operation, TinsmithType type, TinsmithValue right) {
    SUCCEEDS(tinsmith_function_begin(m, "f", &unary, 0, NULL));
    tinsmith_build_op(m, operation, type, (TinsmithValue[]){tinsmith_build_param(m, 0), right}, 2);
    tinsmith_build_return(m, NULL, 5);
    return tinsmith_function_end(m);
}

static void misbuilding(void) {
    TinsmithModule *m = tinsmith_module_new();
    FAILS(tinsmith_function_end(m), MISUSE, "no function is being built");
    FAILS(with_operation(m, "iadd", TINSMITH_VOID, 0), MISUSE, "`results` is null");
    FAILS(with_operation(m, "iadd", 99, 0), MISUSE, "99 is not the type of a value");
    FAILS(with_operation(m, "iadd", TINSMITH_VOID, 1000), INVALID, "is not in this function");
    FAILS(with_operation(m, "iadf", TINSMITH_VOID, 0), INVALID, "did you mean `iadd`");
    FAILS(with_operation(m, "icmp", TINSMITH_VOID, 0), INVALID, "it needs a condition: eq");
    FAILS(with_operation(m, "iadd traps", TINSMITH_VOID, 0), INVALID, "it cannot trap");
    FAILS(with_operation(m, "fadd", TINSMITH_VOID, 0), INVALID, "is `i64`");
    for (size_t position = 0; tinsmith_opcode_name(position); position++) {
        TinsmithError *error = with_operation(m, tinsmith_opcode_name(position), TINSMITH_VOID, 0);
        EXPECT(error && tinsmith_error_kind(error) != TINSMITH_ERROR_INTERNAL);
        tinsmith_error_free(error);
    }
    tinsmith_module_free(m);
}

struct Pair {
    int32_t whole;
    float part;
};

static TinsmithModule *build_everything(void) {
    TinsmithModule *m = tinsmith_module_new();
    TinsmithSymbol number, pointer, print, raise, split;
    TinsmithType pair, printing[] = {TINSMITH_PTR, TINSMITH_I64, TINSMITH_PTR};
    SUCCEEDS(tinsmith_module_add_aggregate(m, (TinsmithField[]){{TINSMITH_I32, 1}, {TINSMITH_F32, 1}}, 2, false, 1, &pair));
    TinsmithDataItem zeros = {.size = 8};
    SUCCEEDS(tinsmith_module_define_data(m, "number", &zeros, 1, 8, TINSMITH_EXPORT, &number));
    TinsmithDataItem address = {.size = 8, .is_address = true, .symbol = number};
    SUCCEEDS(tinsmith_module_define_data(m, "pointer", &address, 1, 8, TINSMITH_READ_ONLY, &pointer));
    FAILS(tinsmith_module_define_data(m, "pointer", &zeros, 1, 8, 0, NULL), INVALID, "defined twice");

    TinsmithType halves[] = {TINSMITH_I32, TINSMITH_F32}, int_type = TINSMITH_I32;
    SUCCEEDS(tinsmith_function_begin(m, "split", &(TinsmithSignature){&pair, 1, halves, 2, false, 0}, TINSMITH_INLINE_NEVER, &split));
    TinsmithValue parts[3] = {tinsmith_build_load(m, TINSMITH_I32, tinsmith_build_param(m, 0), NULL),
                              tinsmith_build_load(m, TINSMITH_F32, tinsmith_build_param(m, 0), &(TinsmithAccess){.offset = 4})};
    tinsmith_build_return(m, parts, 2);
    SUCCEEDS(tinsmith_function_end(m));

    SUCCEEDS(tinsmith_function_begin(m, "describe", &(TinsmithSignature){.params = (TinsmithType[]){pair, TINSMITH_PTR}, .param_count = 2}, TINSMITH_EXPORT, NULL));
    SUCCEEDS(tinsmith_module_declare_function(m, "snprintf", &(TinsmithSignature){printing, 3, &int_type, 1, true, 0}, 0, &print));
    parts[0] = tinsmith_build_param(m, 0);
    tinsmith_build_call(m, split, parts, 1, parts, 3);
    EXPECT(tinsmith_build_type_of(m, parts[1]) == TINSMITH_F32 && parts[2] == TINSMITH_NONE);
    TinsmithValue lanes = tinsmith_build_bits(m, TINSMITH_I32X4, 0, 7ull << 32);
    TinsmithValue whole = tinsmith_build_binary(m, "iadd no_wrap", parts[0], tinsmith_build_unary(m, "extract_lane 3", TINSMITH_VOID, lanes));
    TinsmithValue part = tinsmith_build_binary(m, "fmul", parts[1], tinsmith_build_float(m, TINSMITH_F32, 3));
    TinsmithValue slot = tinsmith_build_slot_addr(m, tinsmith_build_slot(m, 8, 8), 0);
    tinsmith_build_op(m, "copy 8", TINSMITH_VOID, (TinsmithValue[]){slot, tinsmith_build_symbol_addr(m, pointer, 0)}, 2);
    tinsmith_build_binary(m, "atomic_rmw add seq_cst", tinsmith_build_load(m, TINSMITH_PTR, slot, NULL), whole);
    TinsmithValue args[] = {tinsmith_build_param(m, 1), tinsmith_build_int(m, TINSMITH_I64, 16), tinsmith_build_string(m, "%d %g", 5),
                            whole, tinsmith_build_unary(m, "fpromote", TINSMITH_VOID, part)};
    tinsmith_build_call(m, print, args, 5, NULL, 0);
    tinsmith_build_return(m, NULL, 0);
    SUCCEEDS(tinsmith_function_end(m));

    SUCCEEDS(tinsmith_module_declare_function(m, "interrupt", &nothing, 0, &raise));
    SUCCEEDS(tinsmith_function_begin(m, "fail", &(TinsmithSignature){.params = &word, .param_count = 1}, TINSMITH_EXPORT, NULL));
    TinsmithValue how = tinsmith_build_param(m, 0);
    TinsmithBlock stores = tinsmith_build_block(m, true), raises = tinsmith_build_block(m, false), stops = tinsmith_build_block(m, false);
    tinsmith_build_trap_if(m, tinsmith_build_binary(m, "icmp slt", how, tinsmith_build_int(m, word, 0)), TINSMITH_TRAP_USER + 5);
    tinsmith_build_switch(m, how, stops, (TinsmithCase[]){{0, stores}, {1, raises}}, 2);
    tinsmith_build_weights(m, (uint32_t[]){1, 2, 3}, 3);
    tinsmith_build_in(m, stores);
    tinsmith_build_store(m, tinsmith_build_symbol_addr(m, pointer, 0), how, &(TinsmithAccess){.trap = TINSMITH_TRAP_OUT_OF_BOUNDS});
    tinsmith_build_jump_indirect(m, tinsmith_build_block_addr(m, stops), &stops, 1);
    tinsmith_build_in(m, raises);
    tinsmith_build_tail_call(m, raise, NULL, 0);
    tinsmith_build_in(m, stops);
    EXPECT(tinsmith_build_current_block(m) == stops && !tinsmith_build_is_terminated(m));
    tinsmith_build_at(m, "fail.src", 8, 3);
    tinsmith_build_trap(m, TINSMITH_TRAP_BAD_SIGNATURE);
    SUCCEEDS(tinsmith_function_end(m));
    return m;
}

static void interrupt(void) { tinsmith_raise_trap(TINSMITH_TRAP_INTERRUPT); }

static TinsmithFunction failing;

static void call_failing(void *how) { ((void (*)(int64_t))failing)(*(int64_t *)how); }

static void running(void) {
    TinsmithModule *built = build_everything(), *module;
    TinsmithBuffer *text;
    TinsmithEngine *engine;
    TinsmithFunction describe;
    TinsmithCode code;
    SUCCEEDS(tinsmith_module_link(&built, 1, &module));
    SUCCEEDS(tinsmith_module_print(module, &text));
    EXPECT(strstr(tinsmith_buffer_data(text), "trap bad_signature"));
    SUCCEEDS(tinsmith_engine_new(NULL, &engine));
    FAILS(tinsmith_engine_add(engine, module, NULL, &code), ENGINE, "`interrupt`");
    FAILS(tinsmith_engine_open_library(engine, "./no-such-library.so"), ENGINE, "cannot load");
    SUCCEEDS(tinsmith_engine_bind_function(engine, "interrupt", interrupt, &nothing));
    SUCCEEDS(tinsmith_engine_add(engine, module, NULL, &code));
    SUCCEEDS(tinsmith_engine_run_constructors(engine, code, false));
    FAILS(tinsmith_engine_function(engine, "fail", &unary, &failing), ENGINE, "`fail` is `(i64)`");
    SUCCEEDS(tinsmith_engine_function(engine, "fail", NULL, &failing));
    SUCCEEDS(tinsmith_engine_function(engine, "describe", NULL, &describe));

    char words[16];
    void *number;
    ((void (*)(struct Pair, char *))describe)((struct Pair){35, 0.5f}, words);
    SUCCEEDS(tinsmith_engine_data(engine, "number", &number));
    EXPECT(!strcmp(words, "42 1.5") && *(int64_t *)number == 42);

    TinsmithTrapCode codes[] = {TINSMITH_TRAP_USER + 5, TINSMITH_TRAP_OUT_OF_BOUNDS, TINSMITH_TRAP_INTERRUPT, TINSMITH_TRAP_BAD_SIGNATURE};
    const char *messages[] = {"`user(5)` in `fail`", "`out_of_bounds`", "`interrupt`", "`bad_signature` in `fail` at fail.src:8:3"};
    for (int64_t how = -1; how < 3; how++) {
        TinsmithError *error = tinsmith_catch_traps(call_failing, &how);
        EXPECT(tinsmith_error_trap_code(error) == codes[how + 1]);
        FAILS(error, TRAP, messages[how + 1]);
    }
    TinsmithPlace *place;
    FAILS(tinsmith_raise_trap(TINSMITH_TRAP_INTERRUPT), MISUSE, "nothing catches");
    FAILS(tinsmith_locate((size_t)interrupt, &place), ENGINE, "not in compiled code");
    SUCCEEDS(tinsmith_engine_free_code(engine, &code, 1));
    FAILS(tinsmith_engine_free_code(engine, &code, 1), ENGINE, "freed already");
    tinsmith_engine_free(engine);
    tinsmith_buffer_free(text);
    tinsmith_module_free(module);
    tinsmith_module_free(built);
}

int main(void) {
    handles();
    misbuilding();
    running();
    EXPECT(tinsmith_handle_count() == 0);
    puts(tinsmith_version());
}
