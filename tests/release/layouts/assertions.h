/* A file beside this one compiles only while the headers declare what they did. Sizes and offsets
 * are those of x86-64 and AArch64 alike. */
#include <stddef.h>

#define HAS_TYPE(x, ...) __builtin_types_compatible_p(__typeof__(x), __VA_ARGS__)
#define STRUCT(s, size, alignment) _Static_assert(sizeof(s) == size && _Alignof(s) == alignment, #s)
#define MEMBER(s, name, offset, ...)                                                               \
    _Static_assert(offsetof(s, name) == offset && HAS_TYPE(((s *)0)->name, __VA_ARGS__), #s "." #name)
#define VALUE(name, value) _Static_assert(name == value, #name)
#define FUNCTION(name, ...) _Static_assert(HAS_TYPE(name, __VA_ARGS__), #name)
