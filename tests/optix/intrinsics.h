// OptiX's intrinsics for CUDA C++, in the form that Cycles, Mitsuba and Dr.Jit call them.

typedef unsigned long long Address;

#define INLINE static __forceinline__ __device__
#define GETTER(type, letter, name) \
    INLINE type name() { type value; asm volatile("call (%0), _optix_" #name ", ();" : "=" letter(value)); return value; }
#define FUNCTION(type, letter, name, from, from_letter) INLINE type name(from argument) { \
    type value; asm volatile("call (%0), _optix_" #name ", (%1);" : "=" letter(value) : from_letter(argument)); return value; }
#define ACTION(name) INLINE void name() { asm volatile("call _optix_" #name ", ();"); }
#define AXES(type, letter, name) GETTER(type, letter, name##_x) GETTER(type, letter, name##_y) GETTER(type, letter, name##_z)

AXES(unsigned, "r", get_launch_index)
AXES(unsigned, "r", get_launch_dimension)
AXES(float, "f", get_object_ray_origin)
AXES(float, "f", get_object_ray_direction)
GETTER(float, "f", get_ray_tmin)
GETTER(float, "f", get_ray_tmax)
GETTER(float, "f", get_ray_time)
GETTER(unsigned, "r", get_hit_kind)
GETTER(unsigned, "r", get_attribute_0)
GETTER(unsigned, "r", get_attribute_1)
GETTER(unsigned, "r", read_primitive_idx)
GETTER(Address, "l", get_sbt_data_ptr_64)
GETTER(unsigned, "r", hitobject_is_hit)
GETTER(float, "f", hitobject_get_ray_tmax)
GETTER(unsigned, "r", hitobject_get_primitive_idx)
GETTER(unsigned, "r", hitobject_get_instance_id)
GETTER(Address, "l", hitobject_get_sbt_data_pointer)
FUNCTION(unsigned, "r", hitobject_get_attribute, unsigned, "r")
FUNCTION(unsigned, "r", get_payload, unsigned, "r")
FUNCTION(Address, "l", get_transform_list_handle, unsigned, "r")
FUNCTION(unsigned, "r", get_instance_id_from_handle, Address, "l")
FUNCTION(Address, "l", call_direct_callable, unsigned, "r")
ACTION(ignore_intersection)
ACTION(terminate_ray)
ACTION(hitobject_make_nop)

INLINE void set_payload(unsigned index, unsigned value) { asm volatile("call _optix_set_payload, (%0, %1);" ::"r"(index), "r"(value)); }
INLINE void hitobject_reorder(unsigned hint) { asm volatile("call (), _optix_hitobject_reorder, (%0, %1);" ::"r"(hint), "r"(4)); }

INLINE float2 get_triangle_barycentrics() {
    float2 it;
    asm volatile("call (%0, %1), _optix_get_triangle_barycentrics, ();" : "=f"(it.x), "=f"(it.y));
    return it;
}

INLINE unsigned report_intersection(float t, unsigned kind) {
    unsigned is_taken;
    asm volatile("call (%0), _optix_report_intersection_0, (%1, %2);" : "=r"(is_taken) : "f"(t), "r"(kind));
    return is_taken;
}

INLINE unsigned report_intersection(float t, unsigned kind, float a0, float a1) {
    unsigned is_taken;
    asm volatile("call (%0), _optix_report_intersection_2, (%1, %2, %3, %4);"
                 : "=r"(is_taken) : "f"(t), "r"(kind), "r"(__float_as_uint(a0)), "r"(__float_as_uint(a1)));
    return is_taken;
}

struct Ray {
    float origin[3], direction[3], tmin, tmax, time;
    unsigned mask, flags, offset, stride, miss;
};

// Eight words of the 32 are used.
#define WORDS "%0, %1, %2, %3, %4, %5, %6, %7, u0, u1, u2, u3, u4, u5, u6, u7, u8, u9, u10, u11, u12, u13, u14, u15, " \
              "u16, u17, u18, u19, u20, u21, u22, u23"
#define PAYLOAD(p) "+r"(p[0]), "+r"(p[1]), "+r"(p[2]), "+r"(p[3]), "+r"(p[4]), "+r"(p[5]), "+r"(p[6]), "+r"(p[7])
#define TRACER(name) INLINE void name(Address scene, const Ray &r, unsigned (&p)[8]) { \
    asm volatile("{ .reg .b32 u<24>; call (" WORDS "), _optix_" #name \
                 ", (0, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, 8, " WORDS "); }" \
                 : PAYLOAD(p) : "l"(scene), "f"(r.origin[0]), "f"(r.origin[1]), "f"(r.origin[2]), "f"(r.direction[0]), \
                   "f"(r.direction[1]), "f"(r.direction[2]), "f"(r.tmin), "f"(r.tmax), "f"(r.time), "r"(r.mask), \
                   "r"(r.flags), "r"(r.offset), "r"(r.stride), "r"(r.miss)); }

TRACER(trace_typed_32)
TRACER(hitobject_traverse)

INLINE void hitobject_invoke(unsigned (&p)[8]) {
    asm volatile("{ .reg .b32 u<24>; call (" WORDS "), _optix_hitobject_invoke, (0, 8, " WORDS "); }" : PAYLOAD(p));
}
