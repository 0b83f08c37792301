// What the modules share: the launch parameters, and the words that a ray gives back.

#include "intrinsics.h"

struct Parameters {
    Address scene;
    const Ray *rays;
    unsigned (*results)[8];
};

extern "C" __constant__ Parameters params;

enum Word { TAG, T, PRIMITIVE, INSTANCE, KIND, U, V, ANY_HITS };

// What follows a record's header.
struct Data {
    unsigned tag, action;
};

INLINE const Data &data() { return *(const Data *)get_sbt_data_ptr_64(); }

INLINE void give(unsigned index, const unsigned (&words)[8]) {
    for (int word = 0; word < 8; word++) params.results[index][word] = words[word];
}
