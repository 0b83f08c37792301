// Programs of each kind that traces or is traced. Some use their intrinsics in functions of their own.

#include "programs.h"

enum Action { ACCEPT, IGNORE, TERMINATE, EXIT };

extern "C" __global__ void __raygen__trace() {
    unsigned index = get_launch_index_x(), words[8] = {};
    trace_typed_32(params.scene, params.rays[index], words);
    give(index, words);
}

// Three results for each ray: what the hit object says, what its program gives, and what is left of it as a nop.
extern "C" __global__ void __raygen__hit_object() {
    unsigned index = get_launch_index_x(), words[8] = {};
    hitobject_traverse(params.scene, params.rays[index], words);
    hitobject_reorder(index);
    give(3 * index, {((const Data *)hitobject_get_sbt_data_pointer())->tag, __float_as_uint(hitobject_get_ray_tmax()),
                     hitobject_get_primitive_idx(), hitobject_is_hit() ? hitobject_get_instance_id() : 0, hitobject_is_hit(),
                     hitobject_get_attribute(0), hitobject_get_attribute(1), words[ANY_HITS]});
    hitobject_invoke(words);
    give(3 * index + 1, words);
    hitobject_make_nop();
    unsigned untouched[8] = {77, 0, 0, 0, hitobject_is_hit()};
    hitobject_invoke(untouched);
    give(3 * index + 2, untouched);
}

__device__ __noinline__ void put(Word word, float value) { set_payload(word, __float_as_uint(value)); }

extern "C" __global__ void __miss__note() {
    set_payload(TAG, data().tag);
    put(T, get_ray_tmax());
    put(U, get_ray_tmin());
    put(V, get_ray_time());
}

extern "C" __global__ void __closesthit__note() {
    set_payload(TAG, data().tag);
    put(T, get_ray_tmax());
    set_payload(PRIMITIVE, read_primitive_idx());
    set_payload(INSTANCE, get_instance_id_from_handle(get_transform_list_handle(0)));
    set_payload(KIND, get_hit_kind());
    bool is_triangle = get_hit_kind() >= 254;
    put(U, is_triangle ? get_triangle_barycentrics().x : __uint_as_float(get_attribute_0()));
    put(V, is_triangle ? get_triangle_barycentrics().y : __uint_as_float(get_attribute_1()));
}

__device__ __noinline__ void act(unsigned action) {
    if (action == IGNORE) ignore_intersection();
    if (action == TERMINATE) terminate_ray();
    if (action == EXIT) asm volatile("exit;");
}

// It counts its calls, and in hundreds those that come to their end.
extern "C" __global__ void __anyhit__count() {
    set_payload(ANY_HITS, get_payload(ANY_HITS) + 1);
    act(data().action);
    set_payload(ANY_HITS, get_payload(ANY_HITS) + 100);
}

// Two sheets, at z = 3 and z = 2 in the object. Each report that returns adds 10,000, or 20,000 if it was taken.
extern "C" __global__ void __intersection__sheets() {
    float far = (3 - get_object_ray_origin_z()) / get_object_ray_direction_z();
    float near = (2 - get_object_ray_origin_z()) / get_object_ray_direction_z();
    unsigned is_taken = report_intersection(far, 3);
    set_payload(ANY_HITS, get_payload(ANY_HITS) + 10000 * (1 + is_taken));
    is_taken = report_intersection(near, 2, get_object_ray_origin_x() + near * get_object_ray_direction_x(),
                                   get_object_ray_origin_y() + near * get_object_ray_direction_y());
    set_payload(ANY_HITS, get_payload(ANY_HITS) + 10000 * (1 + is_taken));
}
