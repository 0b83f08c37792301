//! From a family's names to those under which the meanings are declared.

/// Parts of names, each with what replaces it. They apply in order. `$` stands for the end of a name.
pub type Renames = &'static [(&'static str, &'static str)];

#[rustfmt::skip]
pub const BEFORE_RDNA3: Renames = &[
    // Loads and stores.
    ("dword_addtid", "addtid_b32"), ("dwordx16", "b512"), ("dwordx8", "b256"), ("dwordx4", "b128"), ("dwordx3", "b96"),
    ("dwordx2", "b64"), ("dword", "b32"),
    ("_ubyte_d16_hi", "_d16_hi_u8"), ("_sbyte_d16_hi", "_d16_hi_i8"), ("_short_d16_hi", "_d16_hi_b16"),
    ("_byte_d16_hi", "_d16_hi_b8"), ("_ubyte_d16", "_d16_u8"), ("_sbyte_d16", "_d16_i8"), ("_short_d16", "_d16_b16"),
    ("_ubyte$", "_u8"), ("_sbyte$", "_i8"), ("_ushort$", "_u16"), ("_sshort$", "_i16"), ("_byte$", "_b8"), ("_short$", "_b16"),
    ("format_d16_hi", "d16_hi_format"), ("format_d16", "d16_format"),
    ("ds_read", "ds_load"), ("ds_write", "ds_store"), ("ds_wrxchg", "ds_swap"),
    ("2st64_", "_2addr_stride64_"), ("load2_", "load_2addr_"), ("store2_", "store_2addr_"), ("swap2_", "swap_2addr_"),
    // Atomics. A name without a type is for 32 bits, and `_x2` for 64.
    ("atomic_fcmpswap", "atomic_cmpswap_f32"), ("atomic_fmin", "atomic_min_f32"), ("atomic_fmax", "atomic_max_f32"),
    ("atomic_smin", "atomic_min_i32"), ("atomic_smax", "atomic_max_i32"),
    ("atomic_umin", "atomic_min_u32"), ("atomic_umax", "atomic_max_u32"),
    ("swap_x2", "swap_b64"), ("and_x2", "and_b64"), ("or_x2", "or_b64"), ("32_x2", "64"), ("_x2", "_u64"),
    ("swap$", "swap_b32"), ("atomic_and$", "atomic_and_b32"), ("or$", "or_b32"), ("atomic_add$", "atomic_add_u32"),
    ("sub$", "sub_u32"), ("atomic_inc$", "atomic_inc_u32"), ("atomic_dec$", "atomic_dec_u32"),
    ("ds_gws_init", "ds_gws_init/gfx9"),
    // Scalar instructions.
    ("andn1", "and_not0"), ("orn1", "or_not0"), ("andn2", "and_not1"), ("orn2", "or_not1"),
    ("s_ff1_i32", "s_ctz_i32"), ("s_ff0_i32", "s_cto_i32"), ("s_flbit_i32_b", "s_clz_i32_u"), ("s_flbit_i32", "s_cls_i32"),
    ("s_inst_prefetch", "s_set_inst_prefetch_distance"),
    // Vector instructions.
    ("v_cvt_rpi", "v_cvt_nearest"), ("v_cvt_flr", "v_cvt_floor"), ("v_cvt_pknorm", "v_cvt_pk_norm"), ("v_cvt_pkrtz", "v_cvt_pk_rtz"),
    ("v_ffbh_u32", "v_clz_i32_u32"), ("v_ffbl_b32", "v_ctz_i32_b32"), ("v_ffbh_i32", "v_cls_i32"), ("_tru_", "_t_"),
    ("v_mul_legacy", "v_mul_dx9_zero"), ("v_fmac_legacy", "v_fmac_dx9_zero"), ("v_fma_legacy_f32", "v_fma_dx9_zero_f32"),
    ("v_dot2c_f32", "v_dot2acc_f32"),
];

#[rustfmt::skip]
pub const CDNA: Renames = &[
    ("v_add_u", "v_add_nc_u"), ("v_sub_u", "v_sub_nc_u"), ("v_subrev_u", "v_subrev_nc_u"),
    ("v_add_i", "v_add_nc_i"), ("v_sub_i", "v_sub_nc_i"),
    ("v_addc_co", "v_add_co_ci"), ("v_subb_co", "v_sub_co_ci"), ("v_subbrev_co", "v_subrev_co_ci"),
    ("_legacy_f16", "_f16"), ("_legacy_u16", "_u16"), ("_legacy_i16", "_i16"),
];

/// Its names of matrix products leave out the number of blocks.
#[rustfmt::skip]
pub const CDNA2: Renames = &[
    ("32x32x1f32", "32x32x1_2b_f32"), ("16x16x1f32", "16x16x1_4b_f32"), ("4x4x1f32", "4x4x1_16b_f32"),
    ("32x32x4f16", "32x32x4_2b_f16"), ("16x16x4f16", "16x16x4_4b_f16"), ("4x4x4f16", "4x4x4_16b_f16"),
    ("32x32x4i8", "32x32x4_2b_i8"), ("16x16x4i8", "16x16x4_4b_i8"), ("4x4x4i8", "4x4x4_16b_i8"),
    ("32x32x4bf16_1k", "32x32x4_2b_bf16"), ("16x16x4bf16_1k", "16x16x4_4b_bf16"), ("4x4x4bf16_1k", "4x4x4_16b_bf16"),
    ("32x32x2bf16", "32x32x2_2b_bf16"), ("16x16x2bf16", "16x16x2_4b_bf16"), ("4x4x2bf16", "4x4x2_16b_bf16"),
    ("4x4x4f64", "4x4x4_4b_f64"), ("_1k", ""),
    ("2f32", "2_f32"), ("4f32", "4_f32"), ("8f16", "8_f16"), ("16f16", "16_f16"), ("8i8", "8_i8"), ("16i8", "16_i8"),
    ("4bf16", "4_bf16"), ("8bf16", "8_bf16"), ("16bf16", "16_bf16"), ("4f64", "4_f64"),
];

pub const FROM_RDNA3: Renames = &[("v_dual_", "v_"), ("storexchg", "swap"), ("cmpstore", "cmpswap")];

#[rustfmt::skip]
pub const RDNA4: Renames = &[
    ("s_add_co_ci", "s_addc"), ("s_sub_co_ci", "s_subb"), ("s_add_co", "s_add"), ("s_sub_co", "s_sub"), ("s_addk_co", "s_addk"),
    ("s_wait_alu", "s_waitcnt_depctr"), ("v_mad_co", "v_mad"), ("sub_clamp", "csub"),
    ("atomic_add_f32", "atomic_add_unflushed_f32"),
    ("x16_f16$", "x16_f16/rdna4"), ("x16_bf16$", "x16_bf16/rdna4"), ("x16_iu8$", "x16_iu8/rdna4"), ("x16_iu4$", "x16_iu4/rdna4"),
];

pub fn shared_name(name: &str, renames: &[Renames]) -> String {
    renames.iter().copied().flatten().fold(name.into(), |name, &(old, new)| match old.strip_suffix('$') {
        Some(ending) => name.strip_suffix(ending).map(|start| start.to_owned() + new).unwrap_or(name),
        None if name.contains(old) => name.replace(old, new),
        None => name,
    })
}
