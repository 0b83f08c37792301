// Tests each ray against one node, with the builtin for AMD's instruction.

struct query {
    // The origin's last element is the extent.
    float4 origin, direction, inverse;
    unsigned type, unused[3];
    unsigned node[32];
};

kernel void test(global struct query *queries, global uint4 *results) {
    unsigned index = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
    global struct query *own = queries + index;
    // From address 0 over all memory, with sorted boxes and barycentrics.
    uint4 descriptor = {0, 0x80000000, 0xffffffff, 0x810003ff};
    unsigned long pointer = (unsigned long)own->node >> 3 | own->type;
    results[index] = __builtin_amdgcn_image_bvh_intersect_ray_l(pointer, own->origin.w, own->origin, own->direction, own->inverse, descriptor);
}
