/* Describes a program with every kind of debug metadata, and prints the module, which is `debug.tin`. */
#include "expect.h"

#define TYPE(which, ...) describe(m, &(TinsmithTypeDefinition){.kind = TINSMITH_TYPE_##which, __VA_ARGS__})

static const TinsmithType word = TINSMITH_I64, link = TINSMITH_PTR | TINSMITH_ENV;

static TinsmithSourceType describe(TinsmithModule *m, const TinsmithTypeDefinition *definition) {
    TinsmithSourceType type = 0;
    SUCCEEDS(tinsmith_describe_type(m, definition, &type));
    return type;
}

static TinsmithSourceType describe_node(TinsmithModule *m, TinsmithSourceType integer) {
    TinsmithSourceType node = TYPE(OPAQUE, .name = "Node"), next = TYPE(POINTER, .base = node);
    TinsmithMember colours[] = {{"red", 0, 0}, {"green", 0, 1}}, parameter = {.ty = next};
    TinsmithSourceType colour = TYPE(ENUMERATION, .name = "Colour", .size = 1, .members = colours, .member_count = 2);
    TinsmithSourceType digit = TYPE(SUBRANGE, .base = integer, .high.number = 9);
    TinsmithSourceType visit = TYPE(FUNCTION, .base = integer, .members = &parameter, .member_count = 1);
    TinsmithMember fields[4] = {{"next", next, 0}};
    fields[1] = (TinsmithMember){"colours", TYPE(SET, .base = colour, .size = 1), 8};
    fields[2] = (TinsmithMember){"visit", TYPE(POINTER, .base = visit), 16};
    fields[3] = (TinsmithMember){"digits", TYPE(ARRAY, .base = digit, .low.number = 1, .high.is_unknown = true), 24};
    TinsmithTypeDefinition record = {.kind = TINSMITH_TYPE_RECORD, .name = "Node", .size = 24, .members = fields, .member_count = 4};
    SUCCEEDS(tinsmith_describe_opaque_as(m, node, &record));
    FAILS(tinsmith_describe_opaque_as(m, node, &record), INVALID, "defined twice");
    return TYPE(TYPEDEF, .name = "List", .base = next);
}

int main(void) {
    TinsmithModule *m = tinsmith_module_new();
    TinsmithSymbol head;
    TinsmithScope outer, inner, helper;
    SUCCEEDS(tinsmith_describe_unit(m, 0x09, "a test", "list.pas"));
    TinsmithSourceType integer = TYPE(SIGNED, .name = "integer", .size = 8);
    SUCCEEDS(tinsmith_module_define_data(m, "head", &(TinsmithDataItem){.size = 8}, 1, 8, TINSMITH_EXPORT, &head));
    SUCCEEDS(tinsmith_describe_global(m, "Head", describe_node(m, integer), head, NULL));
    SUCCEEDS(tinsmith_describe_function(m, "Outer", "list.pas", 3, integer, 0, &outer));
    SUCCEEDS(tinsmith_describe_function(m, "Inner", "list.pas", 5, 0, outer, &inner));
    SUCCEEDS(tinsmith_describe_function(m, "Helper", "list.pas", 1, integer, 0, &helper));

    SUCCEEDS(tinsmith_function_begin(m, "outer", &(TinsmithSignature){&word, 1, &word, 1, false, 0}, TINSMITH_EXPORT, NULL));
    tinsmith_build_describe(m, outer);
    TinsmithValue count = tinsmith_build_param(m, 0);
    TinsmithSlot record = tinsmith_build_slot(m, 16, 8);
    tinsmith_build_describe_frame_record(m, record);
    TinsmithSourceVariable length = tinsmith_build_describe_variable(m, "count", integer, true, (TinsmithStorage){TINSMITH_IN_SLOT, record, 8});
    tinsmith_build_store(m, tinsmith_build_slot_addr(m, record, 8), count, NULL);
    tinsmith_build_end_prologue(m);
    tinsmith_build_at(m, "list.pas", 8, 3);
    EXPECT(tinsmith_build_enter_scope(m) != 0);
    TinsmithValue room = tinsmith_build_unary(m, "alloca 8", TINSMITH_PTR, count);
    TinsmithSourceType letter = TYPE(CHARACTER, .name = "char", .size = 1);
    TinsmithSourceType text = TYPE(ARRAY, .base = letter, .low.number = 1, .high.variable = length);
    tinsmith_build_describe_variable(m, "text", text, false, (TinsmithStorage){TINSMITH_BEHIND_VALUE, room, 0});
    tinsmith_build_enter_inlined(m, helper);
    TinsmithValue twice = tinsmith_build_binary(m, "iadd", count, count);
    tinsmith_build_leave_scope(m);
    tinsmith_build_set_scope(m, outer);
    tinsmith_build_return(m, &twice, 1);
    SUCCEEDS(tinsmith_function_end(m));

    const TinsmithSignature nested = {.params = &link, .param_count = 1};
    SUCCEEDS(tinsmith_function_begin(m, "inner", &nested, TINSMITH_EXPORT, NULL));
    tinsmith_build_describe(m, inner);
    tinsmith_build_describe_static_link(m, (TinsmithStorage){TINSMITH_IN_VALUE, tinsmith_build_param(m, 0), 0});
    tinsmith_build_return(m, NULL, 0);
    SUCCEEDS(tinsmith_function_end(m));

    TinsmithBuffer *buffer;
    TinsmithOptions *options = tinsmith_options_new();
    SUCCEEDS(tinsmith_module_print(m, &buffer));
    fputs(tinsmith_buffer_data(buffer), stdout);
    tinsmith_buffer_free(buffer);
    SUCCEEDS(tinsmith_options_set(options, "debug", "true"));
    SUCCEEDS(tinsmith_compile(m, options, &buffer));
    EXPECT(strstr(tinsmith_buffer_data(buffer), ".debug_info"));
    tinsmith_buffer_free(buffer);
    tinsmith_options_free(options);

    FAILS(tinsmith_describe_type(m, &(TinsmithTypeDefinition){0}, NULL), MISUSE, "0 is not a kind");
    FAILS(tinsmith_describe_type(m, &(TinsmithTypeDefinition){.kind = TINSMITH_TYPE_TYPEDEF}, NULL), MISUSE, "0 is none");
    FAILS(tinsmith_describe_global(m, "g", 1000, head, NULL), INVALID, "is not in this module");
    for (TinsmithStorageKind kind = TINSMITH_IN_SLOT; kind <= TINSMITH_BEHIND_SLOT; kind++) {
        SUCCEEDS(tinsmith_function_begin(m, "wrong", &nested, 0, NULL));
        tinsmith_build_describe(m, helper);
        tinsmith_build_describe_variable(m, "x", integer, false, (TinsmithStorage){kind, 1000, 0});
        tinsmith_build_return(m, NULL, 0);
        FAILS(tinsmith_function_end(m), INVALID, "in `wrong`");
    }
    tinsmith_module_free(m);
    EXPECT(tinsmith_handle_count() == 0);
}
