// Direct callables, and a closest-hit program that traces again.

#include "programs.h"

INLINE unsigned call(unsigned index, unsigned value) { return ((unsigned (*)(unsigned))call_direct_callable(index))(value); }

extern "C" __device__ unsigned __direct_callable__add(unsigned value) { return value + data().tag; }

extern "C" __device__ unsigned __direct_callable__nest(unsigned value) {
    unsigned inner = call(data().action, value + get_launch_index_y());
    return inner * data().tag;
}

extern "C" __global__ void __raygen__call() {
    unsigned x = get_launch_index_x(), y = get_launch_index_y(), z = get_launch_index_z();
    unsigned called = call(x % 3, z);
    give((z * get_launch_dimension_y() + y) * get_launch_dimension_x() + x, {data().tag, 0, called, get_launch_dimension_z()});
}

// It goes on behind the hit, and then appends its primitive as a digit. Its array must outlast that.
extern "C" __global__ void __closesthit__go_on() {
    volatile unsigned kept[200];
    for (int index = 0; index < 200; index++) kept[index] = read_primitive_idx();
    Ray ray = params.rays[get_launch_index_x()];
    ray.tmin = get_ray_tmax() + 0.5f;
    unsigned words[8] = {};
    trace_typed_32(params.scene, ray, words);
    set_payload(TAG, words[TAG] * 10 + kept[read_primitive_idx() * 20]);
    set_payload(T, __float_as_uint(get_ray_tmax()));
}
