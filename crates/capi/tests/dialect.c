/* A dialect in C: checked reads of a virtual machine's memory, and a count of them. */
#include "expect.h"

struct Context {
    const uint8_t *memory;
    uint64_t size, reads;
};

static const TinsmithType params[] = {TINSMITH_PTR, TINSMITH_I64}, byte = TINSMITH_I8;
static const TinsmithSignature reading = {.params = params, .param_count = 2, .results = &byte, .result_count = 1};
static TinsmithModule *latest_builder;

static const char *validate(void *data, const TinsmithInstance *instance) {
    (void)data;
    if (instance->signature.param_count != 2 || instance->signature.result_count != 1) return "the signature is wrong";
    return instance->immediate_count && instance->immediates[0].integer > 0xffff ? "the offset is too large" : NULL;
}

static TinsmithValue read_at(TinsmithModule *m, int64_t offset, const TinsmithValue *operands) {
    return tinsmith_build_dialect(m, "vm.read", &(TinsmithImmediate){.integer = offset}, 1, operands, 2, NULL, 0);
}

static const char *lower(void *lowerings, TinsmithModule *m, const TinsmithInstance *instance, const TinsmithValue *operands,
                         TinsmithValue *results) {
    ++*(int *)lowerings;
    latest_builder = m;
    FAILS(tinsmith_function_end(m), MISUSE, "a lowering can only add");
    if (!strcmp(instance->name, "vm.sum_pair")) {
        TinsmithValue first = read_at(m, 0, operands);
        results[0] = tinsmith_build_binary(m, "iadd", first, read_at(m, 1, operands));
    } else if (!strcmp(instance->name, "vm.read")) {
        TinsmithValue context = operands[0], offset = tinsmith_build_int(m, TINSMITH_I64, instance->immediates[0].integer);
        TinsmithValue index = tinsmith_build_binary(m, "iadd", operands[1], offset);
        TinsmithValue size = tinsmith_build_get_field(m, "vm.size", context), one = tinsmith_build_int(m, TINSMITH_I64, 1);
        tinsmith_build_trap_if(m, tinsmith_build_binary(m, "icmp uge", index, size), TINSMITH_TRAP_OUT_OF_BOUNDS);
        TinsmithValue reads = tinsmith_build_get_field(m, "vm.reads", context);
        tinsmith_build_set_field(m, "vm.reads", context, tinsmith_build_binary(m, "iadd", reads, one));
        TinsmithValue address = tinsmith_build_binary(m, "ptr_add", tinsmith_build_get_field(m, "vm.memory", context), index);
        results[0] = tinsmith_build_load(m, TINSMITH_I8, address, &(TinsmithAccess){.region = 1});
    } else if (!strcmp(instance->name, "vm.misbuilt")) {
        results[0] = tinsmith_build_get_field(m, "vm.absent", operands[0]);
    } else if (strcmp(instance->name, "vm.forgetful")) {
        return "there is no such operation";
    }
    return NULL;
}

static bool field_offset(void *data, const char *name, int32_t *offset) {
    (void)data;
    *offset = !strcmp(name, "vm.memory") ? offsetof(struct Context, memory)
            : !strcmp(name, "vm.size")   ? offsetof(struct Context, size)
                                         : offsetof(struct Context, reads);
    return true;
}

static int lowerings;
static TinsmithModule *latest_prepared;
static enum { FINISH, LEAVE_OPEN, REFUSE } preparation;

/* Adds a function `second`, which has to be lowered too. */
static const char *prepare(void *data, TinsmithModule *m) {
    (void)data;
    latest_prepared = m;
    if (preparation == REFUSE) return "it is not ready";
    SUCCEEDS(tinsmith_function_begin(m, "second", &reading, TINSMITH_EXPORT, NULL));
    TinsmithValue result = read_at(m, 1, (TinsmithValue[]){tinsmith_build_param(m, 0), tinsmith_build_param(m, 1)});
    tinsmith_build_return(m, &result, 1);
    if (preparation == FINISH) SUCCEEDS(tinsmith_function_end(m));
    return NULL;
}

/* A module whose function `f` is one operation. */
static TinsmithModule *using(const char *operation) {
    TinsmithModule *m = tinsmith_module_new();
    TinsmithImmediateKind offset = TINSMITH_IMMEDIATE_INT;
    SUCCEEDS(tinsmith_module_add_dialect(m, &(TinsmithDialect){"vm", &lowerings, validate, lower, field_offset, prepare}));
    SUCCEEDS(tinsmith_module_declare_field(m, "vm.memory", TINSMITH_PTR, true, 0));
    SUCCEEDS(tinsmith_module_declare_field(m, "vm.size", TINSMITH_I64, true, 0));
    SUCCEEDS(tinsmith_module_declare_field(m, "vm.reads", TINSMITH_I64, false, 2));
    SUCCEEDS(tinsmith_module_declare_operation(m, "vm.read", &offset, 1, &reading, TINSMITH_EFFECT_ALL));
    SUCCEEDS(tinsmith_module_declare_operation(m, operation, NULL, 0, &reading, TINSMITH_EFFECT_ALL));
    SUCCEEDS(tinsmith_function_begin(m, "f", &reading, TINSMITH_EXPORT, NULL));
    TinsmithValue operands[] = {tinsmith_build_param(m, 0), tinsmith_build_param(m, 1)};
    TinsmithValue result = tinsmith_build_dialect(m, operation, NULL, 0, operands, 2, NULL, 0);
    tinsmith_build_return(m, &result, 1);
    SUCCEEDS(tinsmith_function_end(m));
    return m;
}

static TinsmithError *add(TinsmithEngine *engine, TinsmithModule *module) {
    TinsmithError *error = tinsmith_engine_add(engine, module, NULL, NULL);
    tinsmith_module_free(module);
    return error;
}

static TinsmithFunction function;

static uint8_t sum_pair(void *context, uint64_t index) { return ((uint8_t (*)(void *, uint64_t))function)(context, index); }

static void read_past_the_end(void *context) { sum_pair(context, 2); }

int main(void) {
    TinsmithEngine *engine;
    SUCCEEDS(tinsmith_engine_new(NULL, &engine));
    SUCCEEDS(add(engine, using("vm.sum_pair")));
    SUCCEEDS(tinsmith_engine_function(engine, "f", &reading, &function));
    struct Context context = {(uint8_t[]){10, 20, 30}, 3, 0};
    EXPECT(sum_pair(&context, 1) == 50 && lowerings == 4);
    FAILS(tinsmith_catch_traps(read_past_the_end, &context), TRAP, "out_of_bounds");
    EXPECT(context.reads == 3 && tinsmith_build_int(latest_builder, TINSMITH_I8, 1) == TINSMITH_NONE);

    SUCCEEDS(tinsmith_engine_function(engine, "second", &reading, &function));
    EXPECT(((uint8_t (*)(void *, uint64_t))function)(&context, 0) == 20);
    FAILS(tinsmith_function_begin(latest_prepared, "late", &reading, 0, NULL), MISUSE, "module");
    preparation = REFUSE;
    FAILS(add(engine, using("vm.sum_pair")), INVALID, "the dialect `vm` refuses the module: it is not ready");
    preparation = LEAVE_OPEN;
    FAILS(add(engine, using("vm.sum_pair")), INVALID, "call `tinsmith_function_end` first");
    preparation = FINISH;

    FAILS(add(engine, using("vm.unknown")), INVALID, "`vm.unknown` cannot be lowered: there is no such operation");
    FAILS(add(engine, using("vm.misbuilt")), INVALID, "declares no field `vm.absent`");
    FAILS(add(engine, using("vm.forgetful")), INVALID, "it gives 0 results, not 1");

    TinsmithModule *m = using("vm.sum_pair");
    FAILS(tinsmith_module_declare_field(m, "size", TINSMITH_I64, true, 0), MISUSE, "lacks its dialect");
    FAILS(tinsmith_module_declare_operation(m, "vm.other", NULL, 0, &reading, 16), MISUSE, "not a set of effects");
    SUCCEEDS(tinsmith_function_begin(m, "g", &reading, 0, NULL));
    read_at(m, 0x10000, (TinsmithValue[]){tinsmith_build_param(m, 0), tinsmith_build_param(m, 1)});
    FAILS(tinsmith_function_end(m), INVALID, "the offset is too large");
    SUCCEEDS(tinsmith_module_add_dialect(m, &(TinsmithDialect){.name = "vm"}));
    FAILS(add(engine, m), INVALID, "its dialect has no lowering");
    tinsmith_engine_free(engine);
    EXPECT(tinsmith_handle_count() == 0);
}
