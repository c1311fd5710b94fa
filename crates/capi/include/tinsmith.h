/* Tinsmith's C API. The manual is docs/c-api.md.
 *
 * - A function that returns `TinsmithError *` gives NULL on success. Free any other with `tinsmith_error_free`.
 * - A handle that is null, freed or of another kind is reported as an error. Freeing one does nothing.
 * - Other pointers must be null or valid. Arguments are copied, and names are UTF-8. An array may be null if it is empty.
 * - An out-parameter is written only on success.
 */

#ifndef TINSMITH_H
#define TINSMITH_H

/* Generated from crates/capi/src by `UPDATE_HEADER=1 cargo test -p tinsmith-capi header`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 What stands for a value, a block, a slot, a variable or a symbol that could not be made.
 */
#define TINSMITH_NONE 4294967295

/*
 Bytes that the library has made.
 */
typedef struct TinsmithBuffer TinsmithBuffer;

/*
 Compiles modules into this process, one after another. Each sees the exports of those before it.
 */
typedef struct TinsmithEngine TinsmithEngine;

/*
 Why a call failed.
 */
typedef struct TinsmithError TinsmithError;

/*
 Functions and data, with at most one function that is being built.
 */
typedef struct TinsmithModule TinsmithModule;

/*
 How to compile.
 */
typedef struct TinsmithOptions TinsmithOptions;

/*
 Owns a `TinsmithLocation` and its strings.
 */
typedef struct TinsmithPlace TinsmithPlace;

/*
 What kind of failure an error is.
 */
typedef uint32_t TinsmithErrorKind;

/*
 Why code traps.
 */
typedef uint32_t TinsmithTrapCode;

/*
 A place in a text or in compiled code.
 */
typedef struct TinsmithLocation {
  /*
   The function, or null.
   */
  const char *function;
  /*
   The source file, or null.
   */
  const char *file;
  /*
   The line from 1, or 0.
   */
  uint32_t line;
  /*
   The column from 1, or 0.
   */
  uint32_t column;
  /*
   The code of the trap there, or `TINSMITH_NO_TRAP`.
   */
  TinsmithTrapCode trap;
} TinsmithLocation;

/*
 A language that Tinsmith reads.
 */
typedef uint32_t TinsmithLanguage;

/*
 The type of a value. In a signature it may have one of the marks below, or come from `tinsmith_module_add_aggregate`.
 */
typedef uint32_t TinsmithType;

/*
 The parameters and results of a function, or the arguments and results of a call.
 */
typedef struct TinsmithSignature {
  /*
   The parameters. A variadic call lists its variable arguments too.
   */
  const TinsmithType *params;
  /*
   How many there are.
   */
  size_t param_count;
  /*
   The results.
   */
  const TinsmithType *results;
  /*
   How many there are.
   */
  size_t result_count;
  /*
   Whether there is a `...`.
   */
  bool is_variadic;
  /*
   In a variadic call, how many of the last parameters are variable arguments.
   */
  size_t variable_count;
} TinsmithSignature;

/*
 Attributes of a function or of data, joined by `|`. They mean what they do in the text form.
 */
typedef uint32_t TinsmithAttributes;

/*
 A global name of a module.
 */
typedef uint32_t TinsmithSymbol;

/*
 A run of bytes in data.
 */
typedef struct TinsmithDataItem {
  /*
   The bytes, or null for zeros.
   */
  const void *bytes;
  /*
   How many there are. An address takes 8.
   */
  size_t size;
  /*
   Whether the item is the address of `symbol` plus `offset`, in place of `bytes`.
   */
  bool is_address;
  /*
   The symbol of an address.
   */
  TinsmithSymbol symbol;
  /*
   What is added to it.
   */
  int64_t offset;
} TinsmithDataItem;

/*
 A field of a struct or a union.
 */
typedef struct TinsmithField {
  /*
   A scalar type, or an earlier aggregate.
   */
  TinsmithType ty;
  /*
   The number of elements: 1 unless it is an array.
   */
  uint64_t count;
} TinsmithField;

/*
 A value of the function that is being built.
 */
typedef uint32_t TinsmithValue;

/*
 A block of the function that is being built.
 */
typedef uint32_t TinsmithBlock;

/*
 A stack slot of the function that is being built.
 */
typedef uint32_t TinsmithSlot;

/*
 A variable of the function that is being built.
 */
typedef uint32_t TinsmithVariable;

/*
 How a load or a store touches memory. A null pointer stands for all zeros.
 */
typedef struct TinsmithAccess {
  /*
   Bytes added to the address.
   */
  int32_t offset;
  /*
   The alias region.
   */
  uint8_t region;
  /*
   Whether it happens exactly as written.
   */
  bool is_volatile;
  /*
   `TINSMITH_TRAP_OUT_OF_BOUNDS` or `TINSMITH_TRAP_NULL_REFERENCE`, if a fault is a trap.
   */
  TinsmithTrapCode trap;
} TinsmithAccess;

/*
 Where a branch leads.
 */
typedef struct TinsmithEdge {
  /*
   The block.
   */
  TinsmithBlock target;
  /*
   The values for its parameters.
   */
  const TinsmithValue *args;
  /*
   How many there are.
   */
  size_t arg_count;
} TinsmithEdge;

/*
 A value of a `switch`, and where it leads.
 */
typedef struct TinsmithCase {
  /*
   The value, as signed or as unsigned.
   */
  int64_t value;
  /*
   A block with no parameters.
   */
  TinsmithBlock target;
} TinsmithCase;

/*
 What kind of constant an immediate is.
 */
typedef uint32_t TinsmithImmediateKind;

/*
 What an operation does besides computing its results, joined by `|`. 0 is a pure operation.
 */
typedef uint32_t TinsmithEffects;

/*
 A constant that a use of an operation states. Only the field of its kind counts.
 */
typedef struct TinsmithImmediate {
  /*
   Its kind.
   */
  TinsmithImmediateKind kind;
  /*
   The value of an integer.
   */
  int64_t integer;
  /*
   The value of a double.
   */
  double real;
  /*
   The value of a symbol.
   */
  TinsmithSymbol symbol;
} TinsmithImmediate;

/*
 One use of an operation. It lasts until the callback returns.
 */
typedef struct TinsmithInstance {
  /*
   The operation's full name.
   */
  const char *name;
  /*
   Its operands' and results' types. A text may declare any, so check them before relying on them.
   */
  struct TinsmithSignature signature;
  /*
   The immediates.
   */
  const struct TinsmithImmediate *immediates;
  /*
   How many there are.
   */
  size_t immediate_count;
} TinsmithInstance;

/*
 What an embedder supplies for its operations and context fields. Each callback may be null. A callback that returns
 text gives null on success, and otherwise the reason, which is copied.
 */
typedef struct TinsmithDialect {
  /*
   The part of its operations' names before the first dot.
   */
  const char *name;
  /*
   What each callback is given. It has to last as long as any module that has the dialect.
   */
  void *data;
  /*
   Checks a use of an operation. It must not use the module.
   */
  const char *(*validate)(void *data, const struct TinsmithInstance *instance);
  /*
   Builds what an operation stands for, with `tinsmith_build_` calls on `builder` and on no other handle of the
   module. `builder` is freed afterward. `operands` and `results` are as long as the instance's signature says.
   */
  const char *(*lower)(void *data,
                       struct TinsmithModule *builder,
                       const struct TinsmithInstance *instance,
                       const TinsmithValue *operands,
                       TinsmithValue *results);
  /*
   Writes how many bytes after the context's address the field with a full name is, or returns false. It must not
   use the module.
   */
  bool (*field_offset)(void *data, const char *name, int32_t *offset);
  /*
   Sees the whole module once, before any operation is lowered, and may add to it. `module` is a handle of its own,
   which is freed afterward. It must not be compiled.
   */
  const char *(*prepare)(void *data, struct TinsmithModule *module);
} TinsmithDialect;

/*
 What kind of type a source type is. Each names the fields of `TinsmithTypeDefinition` that it uses.
 */
typedef uint32_t TinsmithTypeKind;

/*
 A type of the source program. 0 is none.
 */
typedef uint32_t TinsmithSourceType;

/*
 A variable of the source program. 0 is none.
 */
typedef uint32_t TinsmithSourceVariable;

/*
 The first or the last index of an array, which belongs to it.
 */
typedef struct TinsmithBound {
  /*
   The index, unless one of the others is set.
   */
  int64_t number;
  /*
   The integer variable that holds it, or 0.
   */
  TinsmithSourceVariable variable;
  /*
   Whether it is not known.
   */
  bool is_unknown;
} TinsmithBound;

/*
 A field, an enumerator or a parameter.
 */
typedef struct TinsmithMember {
  /*
   Its name, or null.
   */
  const char *name;
  /*
   The type of a field or a parameter.
   */
  TinsmithSourceType ty;
  /*
   A field's offset in bytes, or an enumerator's value.
   */
  int64_t value;
} TinsmithMember;

/*
 What a source type is. Its kind says which fields count.
 */
typedef struct TinsmithTypeDefinition {
  /*
   Its kind.
   */
  TinsmithTypeKind kind;
  /*
   Its name, or null.
   */
  const char *name;
  /*
   Its size in bytes.
   */
  uint64_t size;
  /*
   The type that it is made from.
   */
  TinsmithSourceType base;
  /*
   The type of an array's indices.
   */
  TinsmithSourceType index;
  /*
   The lowest index or value.
   */
  struct TinsmithBound low;
  /*
   The highest index or value.
   */
  struct TinsmithBound high;
  /*
   The fields, enumerators or parameters.
   */
  const struct TinsmithMember *members;
  /*
   How many there are.
   */
  size_t member_count;
  /*
   Whether a function has `...`.
   */
  bool is_variadic;
} TinsmithTypeDefinition;

/*
 A function of the source program, or a block in one. 0 is none.
 */
typedef uint32_t TinsmithScope;

/*
 How a variable of the source program is kept.
 */
typedef uint32_t TinsmithStorageKind;

/*
 Where a variable of the source program lives.
 */
typedef struct TinsmithStorage {
  /*
   How it is kept.
   */
  TinsmithStorageKind kind;
  /*
   The slot, the variable or the value.
   */
  uint32_t id;
  /*
   The offset in a slot.
   */
  uint32_t offset;
} TinsmithStorage;

/*
 Any function. Cast it to its own type.
 */
typedef void (*TinsmithFunction)(void);

/*
 A module's code in an engine. No two have the same number, and none has 0.
 */
typedef uint64_t TinsmithCode;

/*
 There is no error.
 */
#define TINSMITH_OK 0

/*
 An argument is null, stale or out of range.
 */
#define TINSMITH_ERROR_MISUSE 1

/*
 A text has a mistake.
 */
#define TINSMITH_ERROR_SOURCE 2

/*
 The IR breaks a rule.
 */
#define TINSMITH_ERROR_INVALID 3

/*
 The module cannot be compiled or linked as the options ask.
 */
#define TINSMITH_ERROR_COMPILE 4

/*
 The engine cannot load, find or free something.
 */
#define TINSMITH_ERROR_ENGINE 5

/*
 Compiled code trapped.
 */
#define TINSMITH_ERROR_TRAP 6

/*
 Tinsmith has a bug.
 */
#define TINSMITH_ERROR_INTERNAL 7

/*
 No type: there is no result, or its type follows from the operands.
 */
#define TINSMITH_VOID 0

/*
 `i8`
 */
#define TINSMITH_I8 1

/*
 `i16`
 */
#define TINSMITH_I16 2

/*
 `i32`
 */
#define TINSMITH_I32 3

/*
 `i64`
 */
#define TINSMITH_I64 4

/*
 `i128`
 */
#define TINSMITH_I128 5

/*
 `f32`
 */
#define TINSMITH_F32 6

/*
 `f64`
 */
#define TINSMITH_F64 7

/*
 `ptr`
 */
#define TINSMITH_PTR 8

/*
 `i8x16`
 */
#define TINSMITH_I8X16 9

/*
 `i16x8`
 */
#define TINSMITH_I16X8 10

/*
 `i32x4`
 */
#define TINSMITH_I32X4 11

/*
 `i64x2`
 */
#define TINSMITH_I64X2 12

/*
 `f32x4`
 */
#define TINSMITH_F32X4 13

/*
 `f64x2`
 */
#define TINSMITH_F64X2 14

/*
 `i8x32`
 */
#define TINSMITH_I8X32 15

/*
 `i16x16`
 */
#define TINSMITH_I16X16 16

/*
 `i32x8`
 */
#define TINSMITH_I32X8 17

/*
 `i64x4`
 */
#define TINSMITH_I64X4 18

/*
 `f32x8`
 */
#define TINSMITH_F32X8 19

/*
 `f64x4`
 */
#define TINSMITH_F64X4 20

/*
 A mark for a narrow integer that C sees as signed.
 */
#define TINSMITH_SIGNED 256

/*
 A mark for a narrow integer that C sees as unsigned.
 */
#define TINSMITH_UNSIGNED 512

/*
 A mark for a closure's environment.
 */
#define TINSMITH_ENV 1024

/*
 The text form of Tinsmith's IR.
 */
#define TINSMITH_LANGUAGE_TIN 0

/*
 QBE's intermediate language.
 */
#define TINSMITH_LANGUAGE_QBE 1

/*
 Other modules see the definition.
 */
#define TINSMITH_EXPORT 1

/*
 Only modules that are linked into one object see the definition. An engine cannot redefine it.
 */
#define TINSMITH_HIDDEN 2

/*
 Another definition may take this one's place. On a declaration: there may be none.
 */
#define TINSMITH_WEAK 4

/*
 The data is never written, or the function writes nothing that its caller sees.
 */
#define TINSMITH_READ_ONLY 8

/*
 Each thread has its own copy of the data.
 */
#define TINSMITH_THREAD_LOCAL 16

/*
 The function never returns.
 */
#define TINSMITH_NO_RETURN 32

/*
 The function's results depend on its arguments alone.
 */
#define TINSMITH_PURE 64

/*
 The function is inlined wherever it can be.
 */
#define TINSMITH_INLINE_ALWAYS 128

/*
 The function is inlined nowhere.
 */
#define TINSMITH_INLINE_NEVER 256

/*
 It reads memory.
 */
#define TINSMITH_EFFECT_READS 1

/*
 It writes memory.
 */
#define TINSMITH_EFFECT_WRITES 2

/*
 It is undefined for some operands, so it runs only where the program would run it.
 */
#define TINSMITH_EFFECT_MAY_TRAP 4

/*
 It keeps its place. An operation that is defined to trap needs this.
 */
#define TINSMITH_EFFECT_OBSERVABLE 8

/*
 It may do whatever a call may. This is always safe.
 */
#define TINSMITH_EFFECT_ALL 15

/*
 A 64-bit integer.
 */
#define TINSMITH_IMMEDIATE_INT 0

/*
 A double.
 */
#define TINSMITH_IMMEDIATE_FLOAT 1

/*
 A function, or data that is not thread-local.
 */
#define TINSMITH_IMMEDIATE_SYMBOL 2

/*
 A signed integer: `name` and `size`.
 */
#define TINSMITH_TYPE_SIGNED 1

/*
 An unsigned integer: `name` and `size`.
 */
#define TINSMITH_TYPE_UNSIGNED 2

/*
 A float: `name` and `size`.
 */
#define TINSMITH_TYPE_FLOAT 3

/*
 A truth value: `name` and `size`.
 */
#define TINSMITH_TYPE_BOOLEAN 4

/*
 A character of one byte: `name` and `size`.
 */
#define TINSMITH_TYPE_CHARACTER 5

/*
 A code unit of UTF-8, UTF-16 or UTF-32: `name` and `size`.
 */
#define TINSMITH_TYPE_UTF 6

/*
 The address of a `base`, or of anything if that is 0.
 */
#define TINSMITH_TYPE_POINTER 7

/*
 A record: `name`, `size` and `members`.
 */
#define TINSMITH_TYPE_RECORD 8

/*
 A union: `name`, `size` and `members`.
 */
#define TINSMITH_TYPE_UNION 9

/*
 Elements of `base` from `low` to `high`. `index` is the type of those, or 0 for integers.
 */
#define TINSMITH_TYPE_ARRAY 10

/*
 A bit for each value of `base`, in `size` bytes.
 */
#define TINSMITH_TYPE_SET 11

/*
 An integer whose values have names: `name`, `size` and `members`.
 */
#define TINSMITH_TYPE_ENUMERATION 12

/*
 The values of `base` between the numbers of `low` and `high`.
 */
#define TINSMITH_TYPE_SUBRANGE 13

/*
 Another `name` for `base`.
 */
#define TINSMITH_TYPE_TYPEDEF 14

/*
 A function with the result `base` or none, the types of `members` as parameters, and `is_variadic`.
 */
#define TINSMITH_TYPE_FUNCTION 15

/*
 A record with a `name`, whose members are not known until `tinsmith_describe_opaque_as`.
 */
#define TINSMITH_TYPE_OPAQUE 16

/*
 In a slot, at an offset.
 */
#define TINSMITH_IN_SLOT 0

/*
 In a variable from `tinsmith_build_variable`.
 */
#define TINSMITH_IN_VARIABLE 1

/*
 In a value that never changes, such as a parameter.
 */
#define TINSMITH_IN_VALUE 2

/*
 At the address that a value holds.
 */
#define TINSMITH_BEHIND_VALUE 3

/*
 At the address that a slot holds at an offset.
 */
#define TINSMITH_BEHIND_SLOT 4

/*
 It does not.
 */
#define TINSMITH_NO_TRAP 0

/*
 Control reached a place that it should not.
 */
#define TINSMITH_TRAP_UNREACHABLE 1

/*
 The stack is exhausted.
 */
#define TINSMITH_TRAP_STACK_OVERFLOW 2

/*
 An access is outside its memory.
 */
#define TINSMITH_TRAP_OUT_OF_BOUNDS 3

/*
 An access is through a null reference.
 */
#define TINSMITH_TRAP_NULL_REFERENCE 4

/*
 An address is not aligned as it has to be.
 */
#define TINSMITH_TRAP_MISALIGNED 5

/*
 An integer is divided by zero.
 */
#define TINSMITH_TRAP_DIVISION_BY_ZERO 6

/*
 A result does not fit its integer type.
 */
#define TINSMITH_TRAP_INTEGER_OVERFLOW 7

/*
 A NaN is converted to an integer.
 */
#define TINSMITH_TRAP_INVALID_CONVERSION 8

/*
 A callee has another signature than the call.
 */
#define TINSMITH_TRAP_BAD_SIGNATURE 9

/*
 The embedder asks the code to stop.
 */
#define TINSMITH_TRAP_INTERRUPT 10

/*
 The first of the embedder's own 65,536 codes.
 */
#define TINSMITH_TRAP_USER 257

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/*
 The library's version, such as "0.1.0".
 */
const char *tinsmith_version(void);

/*
 How many handles have been made and not freed, for finding leaks.
 */
size_t tinsmith_handle_count(void);

/*
 An error's kind. That of a null one is `TINSMITH_OK`, and that of a stale one `TINSMITH_ERROR_MISUSE`.
 */
TinsmithErrorKind tinsmith_error_kind(const struct TinsmithError *error);

/*
 What went wrong, in words. It is never null, and lasts as long as the error.
 */
const char *tinsmith_error_message(const struct TinsmithError *error);

/*
 Where a mistake in a text or a trap is. It is null for other errors, and lasts as long as the error.
 */
const struct TinsmithLocation *tinsmith_error_location(const struct TinsmithError *error);

/*
 The code of a trap, and `TINSMITH_NO_TRAP` for other errors.
 */
TinsmithTrapCode tinsmith_error_trap_code(const struct TinsmithError *error);

/*
 Frees an error.
 */
void tinsmith_error_free(struct TinsmithError *error);

/*
 An empty module.
 */
struct TinsmithModule *tinsmith_module_new(void);

/*
 Frees a module, with any function that is being built.
 */
void tinsmith_module_free(struct TinsmithModule *module);

/*
 Reads a text of `length` bytes, which errors call `name`. With `locate`, an instruction that states no source
 position gets its own line.
 */
struct TinsmithError *tinsmith_module_parse(TinsmithLanguage language,
                                            const char *name,
                                            const char *text,
                                            size_t length,
                                            bool locate,
                                            struct TinsmithModule **module);

/*
 Joins copies of modules into a new one. Each keeps its local names, and sees what the others export.
 */
struct TinsmithError *tinsmith_module_link(struct TinsmithModule *const *modules,
                                           size_t count,
                                           struct TinsmithModule **joined);

/*
 Writes a module in the text form.
 */
struct TinsmithError *tinsmith_module_print(const struct TinsmithModule *module, struct TinsmithBuffer **buffer);

/*
 Declares a function so that it can be called. It may be weak, and have one promise. `symbol` may be null.
 */
struct TinsmithError *tinsmith_module_declare_function(struct TinsmithModule *module,
                                                       const char *name,
                                                       const struct TinsmithSignature *signature,
                                                       TinsmithAttributes attributes,
                                                       TinsmithSymbol *symbol);

/*
 Declares a symbol so that its address can be taken. It may be weak or thread-local. `symbol` may be null.
 */
struct TinsmithError *tinsmith_module_declare_symbol(struct TinsmithModule *module,
                                                     const char *name,
                                                     TinsmithAttributes attributes,
                                                     TinsmithSymbol *symbol);

/*
 Defines data, whose items follow each other with no padding. `alignment` is a power of two. `symbol` may be null.
 */
struct TinsmithError *tinsmith_module_define_data(struct TinsmithModule *module,
                                                  const char *name,
                                                  const struct TinsmithDataItem *items,
                                                  size_t count,
                                                  uint32_t alignment,
                                                  TinsmithAttributes attributes,
                                                  TinsmithSymbol *symbol);

/*
 Declares a struct or a union, laid out as C does. In this module's signatures, the type passes one by value, and the
 IR sees its address. `alignment` raises the natural one, so 1 leaves it as it is.
 */
struct TinsmithError *tinsmith_module_add_aggregate(struct TinsmithModule *module,
                                                    const struct TinsmithField *fields,
                                                    size_t count,
                                                    bool is_union,
                                                    uint32_t alignment,
                                                    TinsmithType *ty);

/*
 Starts a function, in its entry block. Until `tinsmith_function_end`, the `tinsmith_build_` calls on the module add to
 it. They return no errors: after the first misuse they do nothing. `symbol` may be null.
 */
struct TinsmithError *tinsmith_function_begin(struct TinsmithModule *module,
                                              const char *name,
                                              const struct TinsmithSignature *signature,
                                              TinsmithAttributes attributes,
                                              TinsmithSymbol *symbol);

/*
 Verifies the function and adds it to the module, or returns the first misuse and drops the function.
 */
struct TinsmithError *tinsmith_function_end(struct TinsmithModule *module);

/*
 The function's parameter at a position, from 0.
 */
TinsmithValue tinsmith_build_param(struct TinsmithModule *module, size_t position);

/*
 The type of a value, or `TINSMITH_VOID` if the function has no such value.
 */
TinsmithType tinsmith_build_type_of(struct TinsmithModule *module, TinsmithValue value);

/*
 Adds an empty block. A cold one rarely runs.
 */
TinsmithBlock tinsmith_build_block(struct TinsmithModule *module, bool is_cold);

/*
 Gives a block one more parameter.
 */
TinsmithValue tinsmith_build_block_param(struct TinsmithModule *module, TinsmithBlock block, TinsmithType ty);

/*
 Makes a block the one that instructions are added to.
 */
void tinsmith_build_in(struct TinsmithModule *module, TinsmithBlock block);

/*
 The block that instructions are added to.
 */
TinsmithBlock tinsmith_build_current_block(struct TinsmithModule *module);

/*
 Whether that block has its terminator.
 */
bool tinsmith_build_is_terminated(struct TinsmithModule *module);

/*
 Says where in the source the instructions that follow come from. A null `file` says nowhere.
 */
void tinsmith_build_at(struct TinsmithModule *module, const char *file, uint32_t line, uint32_t column);

/*
 Adds memory to the function's frame. `alignment` is a power of two.
 */
TinsmithSlot tinsmith_build_slot(struct TinsmithModule *module, uint32_t size, uint32_t alignment);

/*
 Adds a variable, which can be assigned many times and is zero at first.
 */
TinsmithVariable tinsmith_build_variable(struct TinsmithModule *module, TinsmithType ty);

/*
 The value that a variable has here.
 */
TinsmithValue tinsmith_build_get(struct TinsmithModule *module, TinsmithVariable variable);

/*
 Assigns a variable.
 */
void tinsmith_build_set(struct TinsmithModule *module, TinsmithVariable variable, TinsmithValue value);

/*
 The name of the opcode at a position from 0, or null past the last. It lasts forever.
 */
const char *tinsmith_opcode_name(size_t position);

/*
 Adds an operation by its name and the words that go with it: "iadd", "iadd no_wrap", "sdiv traps", "icmp slt",
 "extract_lane 2", "copy 24", "alloca 16", "atomic_rmw add seq_cst". `ty` is the result's type, or `TINSMITH_VOID`
 where the operands decide it.
 */
TinsmithValue tinsmith_build_op(struct TinsmithModule *module,
                                const char *operation,
                                TinsmithType ty,
                                const TinsmithValue *operands,
                                size_t count);

/*
 As `tinsmith_build_op`, with one operand.
 */
TinsmithValue tinsmith_build_unary(struct TinsmithModule *module,
                                   const char *operation,
                                   TinsmithType ty,
                                   TinsmithValue operand);

/*
 As `tinsmith_build_op`, with two operands that decide the type.
 */
TinsmithValue tinsmith_build_binary(struct TinsmithModule *module,
                                    const char *operation,
                                    TinsmithValue left,
                                    TinsmithValue right);

/*
 An integer or `ptr` constant with the low bits of `value`.
 */
TinsmithValue tinsmith_build_int(struct TinsmithModule *module, TinsmithType ty, int64_t value);

/*
 The `f32` or `f64` constant nearest to `value`.
 */
TinsmithValue tinsmith_build_float(struct TinsmithModule *module, TinsmithType ty, double value);

/*
 A constant of up to 128 bits, with exactly the low bits of `high` and `low` together.
 */
TinsmithValue tinsmith_build_bits(struct TinsmithModule *module, TinsmithType ty, uint64_t low, uint64_t high);

/*
 The address of a read-only copy of `length` bytes and a zero.
 */
TinsmithValue tinsmith_build_string(struct TinsmithModule *module, const char *text, size_t length);

/*
 The address of a function or of data, plus an offset. Of thread-local data, it is that of this thread's copy.
 */
TinsmithValue tinsmith_build_symbol_addr(struct TinsmithModule *module, TinsmithSymbol symbol, int32_t offset);

/*
 The address of a slot, plus an offset.
 */
TinsmithValue tinsmith_build_slot_addr(struct TinsmithModule *module, TinsmithSlot slot, int32_t offset);

/*
 Reads memory.
 */
TinsmithValue tinsmith_build_load(struct TinsmithModule *module,
                                  TinsmithType ty,
                                  TinsmithValue address,
                                  const struct TinsmithAccess *access);

/*
 Writes memory.
 */
void tinsmith_build_store(struct TinsmithModule *module,
                          TinsmithValue address,
                          TinsmithValue value,
                          const struct TinsmithAccess *access);

/*
 Calls a function that is declared or defined, and gives its first result. `results` takes the first `result_count`.
 */
TinsmithValue tinsmith_build_call(struct TinsmithModule *module,
                                  TinsmithSymbol callee,
                                  const TinsmithValue *args,
                                  size_t arg_count,
                                  TinsmithValue *results,
                                  size_t result_count);

/*
 As `tinsmith_build_call`, for any address. There is an argument for each parameter of the signature.
 */
TinsmithValue tinsmith_build_call_indirect(struct TinsmithModule *module,
                                           TinsmithValue callee,
                                           const struct TinsmithSignature *signature,
                                           const TinsmithValue *args,
                                           size_t arg_count,
                                           TinsmithValue *results,
                                           size_t result_count);

/*
 Ends the block with a call that takes this function's place on the stack.
 */
void tinsmith_build_tail_call(struct TinsmithModule *module,
                              TinsmithSymbol callee,
                              const TinsmithValue *args,
                              size_t arg_count);

/*
 As `tinsmith_build_tail_call`, for any address.
 */
void tinsmith_build_tail_call_indirect(struct TinsmithModule *module,
                                       TinsmithValue callee,
                                       const struct TinsmithSignature *signature,
                                       const TinsmithValue *args,
                                       size_t arg_count);

/*
 Ends the block with a jump.
 */
void tinsmith_build_jump(struct TinsmithModule *module, struct TinsmithEdge edge);

/*
 Ends the block with a branch on whether an integer is zero.
 */
void tinsmith_build_brnz(struct TinsmithModule *module,
                         TinsmithValue condition,
                         struct TinsmithEdge nonzero,
                         struct TinsmithEdge zero);

/*
 Ends the block with a branch to the case that has an integer's value, or else to `otherwise`.
 */
void tinsmith_build_switch(struct TinsmithModule *module,
                           TinsmithValue value,
                           TinsmithBlock otherwise,
                           const struct TinsmithCase *cases,
                           size_t count);

/*
 Says how likely each edge of the branch that ends the block is beside the others.
 */
void tinsmith_build_weights(struct TinsmithModule *module, const uint32_t *weights, size_t count);

/*
 The address of a block, for `tinsmith_build_jump_indirect`.
 */
TinsmithValue tinsmith_build_block_addr(struct TinsmithModule *module, TinsmithBlock block);

/*
 Ends the block with a jump to the address of one of the `targets`.
 */
void tinsmith_build_jump_indirect(struct TinsmithModule *module,
                                  TinsmithValue address,
                                  const TinsmithBlock *targets,
                                  size_t count);

/*
 Ends the block by leaving the function with its results.
 */
void tinsmith_build_return(struct TinsmithModule *module, const TinsmithValue *results, size_t count);

/*
 Ends the block with a trap.
 */
void tinsmith_build_trap(struct TinsmithModule *module, TinsmithTrapCode code);

/*
 Traps if an integer is not zero. The block goes on.
 */
void tinsmith_build_trap_if(struct TinsmithModule *module, TinsmithValue condition, TinsmithTrapCode code);

/*
 Declares an operation, with the kinds of its immediates. Its signature has plain types only.
 */
struct TinsmithError *tinsmith_module_declare_operation(struct TinsmithModule *module,
                                                        const char *name,
                                                        const TinsmithImmediateKind *immediates,
                                                        size_t immediate_count,
                                                        const struct TinsmithSignature *signature,
                                                        TinsmithEffects effects);

/*
 Declares a context field. A stable one never changes while compiled code runs. Any other is in an alias region.
 */
struct TinsmithError *tinsmith_module_declare_field(struct TinsmithModule *module,
                                                    const char *name,
                                                    TinsmithType ty,
                                                    bool is_stable,
                                                    uint8_t region);

/*
 Adds a declared operation, and gives its first result. `results` takes the first `result_count`.
 */
TinsmithValue tinsmith_build_dialect(struct TinsmithModule *module,
                                     const char *name,
                                     const struct TinsmithImmediate *immediates,
                                     size_t immediate_count,
                                     const TinsmithValue *operands,
                                     size_t operand_count,
                                     TinsmithValue *results,
                                     size_t result_count);

/*
 Reads a declared field of the context at an address.
 */
TinsmithValue tinsmith_build_get_field(struct TinsmithModule *module, const char *name, TinsmithValue context);

/*
 Writes a declared field that is not stable.
 */
void tinsmith_build_set_field(struct TinsmithModule *module,
                              const char *name,
                              TinsmithValue context,
                              TinsmithValue value);

/*
 Gives a module the code of a dialect, in place of any with the same name, and validates what it already uses of it.
 The callbacks run on whichever threads build or compile the module.
 */
struct TinsmithError *tinsmith_module_add_dialect(struct TinsmithModule *module, const struct TinsmithDialect *dialect);

/*
 Describes a type of the source program.
 */
struct TinsmithError *tinsmith_describe_type(struct TinsmithModule *module,
                                             const struct TinsmithTypeDefinition *definition,
                                             TinsmithSourceType *ty);

/*
 Says what an opaque type is. That is how a type comes to point to itself.
 */
struct TinsmithError *tinsmith_describe_opaque_as(struct TinsmithModule *module,
                                                  TinsmithSourceType opaque,
                                                  const struct TinsmithTypeDefinition *definition);

/*
 Starts a unit, which holds the functions and globals that are described from now on. Without one, they are C.
 `language` is a DWARF language code.
 */
struct TinsmithError *tinsmith_describe_unit(struct TinsmithModule *module,
                                             uint16_t language,
                                             const char *producer,
                                             const char *file);

/*
 Describes a function of the source. `result` may be 0. `parent` is the scope around a nested function, and otherwise 0.
 */
struct TinsmithError *tinsmith_describe_function(struct TinsmithModule *module,
                                                 const char *name,
                                                 const char *file,
                                                 uint32_t line,
                                                 TinsmithSourceType result,
                                                 TinsmithScope parent,
                                                 TinsmithScope *function);

/*
 Describes the variable that a piece of data holds. `variable` may be null.
 */
struct TinsmithError *tinsmith_describe_global(struct TinsmithModule *module,
                                               const char *name,
                                               TinsmithSourceType ty,
                                               TinsmithSymbol data,
                                               TinsmithSourceVariable *variable);

/*
 Says which function of the source is being built. It comes before the calls below.
 */
void tinsmith_build_describe(struct TinsmithModule *module, TinsmithScope function);

/*
 Starts a block within the current scope, and gives it, or 0 after a misuse.
 */
TinsmithScope tinsmith_build_enter_scope(struct TinsmithModule *module);

/*
 Starts the code of a call at the current position that the front end inlines itself.
 */
void tinsmith_build_enter_inlined(struct TinsmithModule *module, TinsmithScope callee);

/*
 Ends the latest block or inlined call.
 */
void tinsmith_build_leave_scope(struct TinsmithModule *module);

/*
 Replaces the current scope by another of the same function, for code that is not built in the source's order.
 */
void tinsmith_build_set_scope(struct TinsmithModule *module, TinsmithScope scope);

/*
 Describes the next parameter, or a variable of the current scope. It gives 0 after a misuse.
 */
TinsmithSourceVariable tinsmith_build_describe_variable(struct TinsmithModule *module,
                                                        const char *name,
                                                        TinsmithSourceType ty,
                                                        bool is_parameter,
                                                        struct TinsmithStorage storage);

/*
 Says where a nested function keeps the address of the frame record of the function around it.
 */
void tinsmith_build_describe_static_link(struct TinsmithModule *module, struct TinsmithStorage storage);

/*
 Says which slot the static links of the functions nested in this one point to.
 */
void tinsmith_build_describe_frame_record(struct TinsmithModule *module, TinsmithSlot slot);

/*
 Says that the entry block's instructions so far only set the function up, so that a breakpoint comes after them.
 */
void tinsmith_build_end_prologue(struct TinsmithModule *module);

/*
 The default options: assembly at level 2 for this kind of machine, with no optional instructions, on one thread.
 */
struct TinsmithOptions *tinsmith_options_new(void);

/*
 Sets an option, such as "level" to "3", "target" to "arm64", "emit" to "obj" or "pic" to "true".
 */
struct TinsmithError *tinsmith_options_set(struct TinsmithOptions *options, const char *name, const char *value);

/*
 Frees options.
 */
void tinsmith_options_free(struct TinsmithOptions *options);

/*
 Compiles a module, which stays as it is, to what the option "emit" asks for. Null options are the default ones.
 */
struct TinsmithError *tinsmith_compile(const struct TinsmithModule *module,
                                       const struct TinsmithOptions *options,
                                       struct TinsmithBuffer **buffer);

/*
 A buffer's bytes, which a zero follows. They last as long as it does. A bad handle gives null.
 */
const char *tinsmith_buffer_data(const struct TinsmithBuffer *buffer);

/*
 How many bytes a buffer has, without that zero. A bad handle gives 0.
 */
size_t tinsmith_buffer_size(const struct TinsmithBuffer *buffer);

/*
 Frees a buffer.
 */
void tinsmith_buffer_free(struct TinsmithBuffer *buffer);

/*
 Makes an engine. Null options are the default ones, with every instruction that this processor has.
 */
struct TinsmithError *tinsmith_engine_new(const struct TinsmithOptions *options, struct TinsmithEngine **engine);

/*
 Frees an engine with all its code, none of which may be running or be called later.
 */
void tinsmith_engine_free(struct TinsmithEngine *engine);

/*
 Makes a name stand for data of the host, in modules that are added from now on.
 */
struct TinsmithError *tinsmith_engine_bind_data(struct TinsmithEngine *engine, const char *name, const void *address);

/*
 Makes a name stand for a function of the host. Unless `signature` is null, a module that declares another is refused.
 */
struct TinsmithError *tinsmith_engine_bind_function(struct TinsmithEngine *engine,
                                                    const char *name,
                                                    TinsmithFunction function,
                                                    const struct TinsmithSignature *signature);

/*
 Also looks for names in a shared library: "z" for `libz.so`, a file name, or a path. Its constructors run now.
 */
struct TinsmithError *tinsmith_engine_open_library(struct TinsmithEngine *engine, const char *name);

/*
 Looks for no name in this process, so that code reaches only what is bound, opened or added.
 */
struct TinsmithError *tinsmith_engine_hide_process(struct TinsmithEngine *engine);

/*
 Compiles and links a module, which stays as it is, and runs none of it. Null options are the engine's. `code` may be null.
 */
struct TinsmithError *tinsmith_engine_add(struct TinsmithEngine *engine,
                                          const struct TinsmithModule *module,
                                          const struct TinsmithOptions *options,
                                          TinsmithCode *code);

/*
 As `tinsmith_engine_add`, but the module's functions replace those of the same names for every caller.
 */
struct TinsmithError *tinsmith_engine_redefine(struct TinsmithEngine *engine,
                                               const struct TinsmithModule *module,
                                               const struct TinsmithOptions *options,
                                               TinsmithCode *code);

/*
 Finds an exported function. Unless `signature` is null, the function must have it. A signature here has no aggregates.
 */
struct TinsmithError *tinsmith_engine_function(const struct TinsmithEngine *engine,
                                               const char *name,
                                               const struct TinsmithSignature *signature,
                                               TinsmithFunction *function);

/*
 Finds exported data. Of thread-local data, the address is that of this thread's copy.
 */
struct TinsmithError *tinsmith_engine_data(const struct TinsmithEngine *engine, const char *name, void **address);

/*
 Calls the functions in a module's `.init_array`, or with `destructors` those in its `.fini_array`.
 */
struct TinsmithError *tinsmith_engine_run_constructors(const struct TinsmithEngine *engine,
                                                       TinsmithCode code,
                                                       bool destructors);

/*
 Frees the code of modules, unless another uses a name that only they define. None of it may be running, or be called
 later. A function that they redefined gets its earlier definition back.
 */
struct TinsmithError *tinsmith_engine_free_code(struct TinsmithEngine *engine, const TinsmithCode *codes, size_t count);

/*
 Calls `call(data)`, and returns an error if compiled code that it reaches traps or overflows the stack. A trap leaves
 the frames in between as `longjmp` does. Calls may nest, and may be made on any number of threads.
 */
struct TinsmithError *tinsmith_catch_traps(void (*call)(void *data), void *data);

/*
 Ends this thread's innermost `tinsmith_catch_traps` with a code. It returns only if there is none, or no such code.
 */
struct TinsmithError *tinsmith_raise_trap(TinsmithTrapCode code);

/*
 The address below which this thread's stack has little room left for the host, or 0 if that is not known.
 */
size_t tinsmith_stack_limit(void);

/*
 The code of the compiled instruction at an address, or `TINSMITH_NO_TRAP`. A signal handler may call this.
 */
TinsmithTrapCode tinsmith_trap_code_at(size_t address);

/*
 Finds the function and the source position of an address in compiled code.
 */
struct TinsmithError *tinsmith_locate(size_t address, struct TinsmithPlace **found);

/*
 What a place holds. It lasts as long as the place. A bad handle gives null.
 */
const struct TinsmithLocation *tinsmith_place_location(const struct TinsmithPlace *place);

/*
 Frees a place.
 */
void tinsmith_place_free(struct TinsmithPlace *place);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TINSMITH_H */
