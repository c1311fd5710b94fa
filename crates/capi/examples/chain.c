/* Builds a chain of branches with as many instructions as the argument says, for counting under valgrind. */
#include <stdio.h>
#include <stdlib.h>
#include <tinsmith.h>

int main(int count, char **arguments) {
    int size = count > 1 ? atoi(arguments[1]) : 0;
    TinsmithType pointer = TINSMITH_PTR;
    TinsmithSignature signature = {.params = &pointer, .param_count = 1};
    TinsmithModule *m = tinsmith_module_new();
    tinsmith_error_free(tinsmith_function_begin(m, "chain", &signature, TINSMITH_EXPORT, NULL));
    TinsmithValue address = tinsmith_build_param(m, 0), one = tinsmith_build_int(m, TINSMITH_I32, 1);
    TinsmithVariable total = tinsmith_build_variable(m, TINSMITH_I32);
    tinsmith_build_set(m, total, one);
    for (int offset = 0; offset < size; offset += 6) {
        TinsmithEdge update = {.target = tinsmith_build_block(m, false)};
        TinsmithEdge join = {.target = tinsmith_build_block(m, false)};
        TinsmithAccess access = {.offset = offset};
        TinsmithValue loaded = tinsmith_build_load(m, TINSMITH_I32, address, &access);
        TinsmithValue before = tinsmith_build_get(m, total);
        tinsmith_build_brnz(m, loaded, update, join);
        tinsmith_build_in(m, update.target);
        TinsmithValue sum = tinsmith_build_binary(m, "iadd", tinsmith_build_binary(m, "imul", before, loaded), one);
        tinsmith_build_set(m, total, sum);
        tinsmith_build_store(m, address, sum, &access);
        tinsmith_build_jump(m, join);
        tinsmith_build_in(m, join.target);
    }
    tinsmith_build_return(m, NULL, 0);
    TinsmithError *error = tinsmith_function_end(m);
    if (error) fprintf(stderr, "%s\n", tinsmith_error_message(error));
    tinsmith_module_free(m);
    return error != NULL;
}
