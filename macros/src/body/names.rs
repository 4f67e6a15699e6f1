//! The names of the standard library that the device has. They decide which checks rustc is asked to make,
//! and never what a name means.

use syn::Ident;

/// The methods of the library's `lang::built_in`, which tests that this list agrees.
pub const BUILT_IN_METHODS: &str = "\
    abs abs_diff acos acosh all and and_then any arg as_bytes as_mut as_mut_slice as_ref as_slice \
    asin asinh atan atan2 atanh binary_search binary_search_by binary_search_by_key by_ref \
    cast_signed cast_unsigned cbrt ceil chain checked_add checked_add_signed checked_div \
    checked_mul checked_pow checked_rem checked_sub chunks chunks_exact chunks_exact_mut \
    chunks_mut clamp clone cloned cmp conj contains copied copy_from_slice copysign cos cosh count \
    count_ones count_zeros cycle div_ceil div_euclid enumerate err exp exp2 exp_m1 expect fill \
    filter filter_map find find_map first first_mut flat_map flatten floor fold for_each fract get \
    get_mut get_or_insert get_or_insert_with get_unchecked get_unchecked_mut hypot ilog10 ilog2 \
    inspect into into_iter inv is_empty is_eq is_err is_err_and is_finite is_ge is_gt is_infinite \
    is_le is_lt is_multiple_of is_nan is_ne is_negative is_none is_none_or is_normal is_ok \
    is_ok_and is_positive is_power_of_two is_sign_negative is_sign_positive is_some is_some_and \
    is_sorted isqrt iter iter_mut l1_norm last last_mut leading_ones leading_zeros len ln ln_1p \
    log log10 log2 map map_err map_or map_or_else map_while max max_by max_by_key min min_by \
    min_by_key mul_add next next_back next_multiple_of next_power_of_two next_u32 next_u64 norm \
    norm_sqr normal_f32 normal_f64 nth ok ok_or ok_or_else or or_else overflowing_add \
    overflowing_mul overflowing_sub partial_cmp partition_point peek peekable position pow powc \
    powf powi powu product recip reduce rem_euclid remainder replace rev reverse reverse_bits \
    rotate_left rotate_right round round_ties_even rposition saturating_add saturating_add_signed \
    saturating_mul saturating_sub scale scan select_nth_unstable select_nth_unstable_by \
    select_nth_unstable_by_key shape signum sin sin_cos sinh skip skip_while sort sort_by \
    sort_by_key sort_unstable sort_unstable_by sort_unstable_by_key split_at split_at_mut \
    split_first split_first_mut split_last split_last_mut sqrt step_by sum swap swap_bytes take \
    take_while tan tanh then then_some then_with to_bits to_degrees to_f32 to_f64 to_i16 to_i32 \
    to_i64 to_i8 to_isize to_le_bytes to_polar to_radians to_u16 to_u32 to_u64 to_u8 to_usize \
    total_cmp trailing_ones trailing_zeros trunc try_into uniform_f32 uniform_f64 unscale \
    unsigned_abs unwrap unwrap_err unwrap_or unwrap_or_default unwrap_or_else windows wrapping_abs \
    wrapping_add wrapping_add_signed wrapping_div wrapping_mul wrapping_neg wrapping_pow \
    wrapping_rem wrapping_shl wrapping_shr wrapping_sub xor zip";

pub const ITERATOR_METHODS: &str = "\
    by_ref rev step_by skip take zip chain copied cloned enumerate map filter filter_map take_while \
    skip_while map_while scan flat_map flatten next next_back nth len sum product fold reduce for_each \
    count last any all position rposition find find_map min max min_by max_by min_by_key max_by_key \
    inspect cycle peekable";

/// The standard functions that may have been imported, and so be called by one name.
pub const STANDARD_FUNCTIONS: &str =
    "min max swap replace take drop identity from_fn size_of align_of once repeat zip";

/// The methods of `Float`, by the number of their arguments.
pub const FLOAT_METHODS: [&str; 3] = [
    "sqrt cbrt exp exp2 exp_m1 ln ln_1p log2 log10 sin cos tan sin_cos asin acos atan sinh cosh tanh asinh \
     acosh atanh floor ceil trunc round fract abs signum recip to_degrees to_radians is_nan is_infinite \
     is_finite is_normal is_sign_negative is_sign_positive",
    "log powi powf atan2 copysign min max hypot",
    "clamp mul_add",
];

/// The prelude's traits: the name of each one's allowance, and its methods.
pub const PRELUDE_TRAITS: [(&str, &str); 5] = [
    ("ord", "min max clamp"),
    ("cmp", "cmp partial_cmp"),
    ("clone", "clone"),
    ("iterator", ITERATOR_METHODS),
    ("into_iterator", "into_iter"),
];

/// The other traits of the num crates that rustc may try before an inherent method, or in place of
/// one: each trait, its allowance and its methods. No method is in two of them.
pub const NUM_TRAITS: [(&str, &str, &str); 5] = [
    ("Signed", "signed", "abs signum is_positive is_negative"),
    (
        "ToPrimitive",
        "to_primitive",
        "to_f32 to_f64 to_usize to_isize to_i8 to_u8 to_i16 to_u16 to_i32 to_u32 to_i64 to_u64",
    ),
    ("Pow", "pow", "pow"),
    ("ComplexFloat", "complex_float", "conj l1_norm powi"),
    ("Inv", "inv", "inv"),
];

/// The bounds from the num crates that a type parameter may have a method from, and those methods.
const KNOWN_BOUNDS: [(&str, &str); 6] = [
    ("complex_float", "conj l1_norm arg powc"),
    (
        "prim_int",
        "count_ones count_zeros leading_zeros trailing_zeros leading_ones trailing_ones rotate_left \
         rotate_right swap_bytes reverse_bits pow",
    ),
    ("saturating", "saturating_add saturating_sub"),
    ("pow_self", "pow"),
    ("pow_signed", "pow"),
    ("euclid", "div_euclid rem_euclid"),
];

/// The methods that have a bound to themselves.
const LONE_BOUNDS: &str = "mul_add inv pow to_le_bytes checked_add checked_sub checked_mul checked_div \
    checked_rem wrapping_add wrapping_sub wrapping_mul wrapping_neg wrapping_shl wrapping_shr \
    saturating_add saturating_sub saturating_mul overflowing_add overflowing_sub overflowing_mul";

pub fn is_among(name: &Ident, list: &str) -> bool {
    list.split_whitespace().any(|item| name == item)
}

pub fn is_built_in_method(name: &Ident) -> bool {
    is_among(name, BUILT_IN_METHODS)
}

/// The library's names for the bounds that have a method.
pub fn bounds_with(name: &Ident) -> Vec<String> {
    let is_of_floats = FLOAT_METHODS.iter().any(|list| is_among(name, list));
    let of_floats = ["real", "float_core", "complex_float"].into_iter().filter(|_| is_of_floats);
    let others =
        KNOWN_BOUNDS.iter().filter(|(_, list)| is_among(name, list)).map(|(bound, _)| *bound);
    let lone = is_among(name, LONE_BOUNDS).then(|| name.to_string());
    of_floats.chain(others).map(String::from).chain(lone).collect()
}
