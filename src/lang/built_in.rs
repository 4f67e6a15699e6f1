//! The table of built-ins: the methods and functions that Rust code can use on a device, each with
//! its C.
//!
//! The C is a template. `$0` to `$2` are the arguments, and `$A` is all of them. `$F` is the
//! built-in's name, `$T` is the first argument's type, and `$R` is the result's type. The helpers
//! that templates call are in `kernels/rust/`. A row with no C is written out by `lower`, since it needs
//! control flow or the parts of a type.

/// The kind of type that a built-in belongs to: a method's receiver, or a constructor's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// `f32` under `fastmath`. These rows are tried before those of `Float`.
    Fast,
    /// `f16` and `bf16`. These rows are tried before those of `Float`, which compute in `f32`.
    Half,
    Float,
    Integer,
    Complex,
    /// `Option` and `Result`.
    Option,
    /// Slices and arrays.
    Slice,
    Nd,
    String,
    Rng,
    /// A method that converts its argument to the result's type.
    Conversion,
    /// A method of `Ord` or `PartialOrd`.
    Order,
    /// `bool` and `Ordering`.
    Verdict,
    /// Ranges and iterators.
    Iterator,
    NewNumber,
    NewComplex,
    NewRng,
    /// A free function of `std::mem`, or one of `cupric::gpu` that a ufunc may call too.
    Function,
    /// A function of `cupric::gpu` that only kernels may call.
    Thread,
}

/// One row of the table.
pub(crate) struct TableRow {
    pub owner: Owner,
    /// The Rust names that share this row, separated by spaces.
    names: &'static str,
    pub template: &'static str,
    pub checks: &'static [Check],
}

/// A case in which Rust panics, and so the device faults.
pub(crate) struct Check {
    pub level: Level,
    /// A template for the C condition under which it faults.
    pub when: &'static str,
    /// Each `{}` takes one of the values, which are `usize`s.
    pub message: &'static str,
    pub values: &'static [&'static str],
}

/// Which options a check depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    /// The check is made only with the option `debug`.
    Overflow,
    /// The check is made unless the function is `unchecked`.
    Safety,
    Always,
}

impl Check {
    pub const fn new(level: Level, when: &'static str, message: &'static str) -> Self {
        Self { level, when, message, values: &[] }
    }

    pub const fn with(when: &'static str, message: &'static str, values: &'static [&str]) -> Self {
        Self { level: Level::Safety, when, message, values }
    }
}

const fn overflow(when: &'static str) -> Check {
    Check::new(Level::Overflow, when, "attempt to compute with overflow")
}

const OUT_OF_BOUNDS: &str = "index out of bounds: the length is {} but the index is {}";
/// The arguments are a length and an index.
pub(crate) const WITHIN: Check = Check::with("$1 >= $0", OUT_OF_BOUNDS, &["$0", "$1"]);
const INDEX: Check = Check::with("$1 >= $0.len", OUT_OF_BOUNDS, &["$0.len", "$1"]);
const OTHER_INDEX: Check = Check::with("$2 >= $0.len", OUT_OF_BOUNDS, &["$0.len", "$2"]);
const SPLIT: Check = Check::with("$1 > $0.len", "cannot split {} items at {}", &["$0.len", "$1"]);
const SAME_LENGTH: Check = Check::with(
    "as_slice($1).len != $0.len",
    "cannot copy {} items to {}",
    &["as_slice($1).len", "$0.len"],
);
pub(crate) const BY_ZERO: Check = Check::new(Level::Safety, "$1 == 0", "attempt to divide by zero");
pub(crate) const QUOTIENT: Check =
    Check::new(Level::Safety, "div_overflows($0, $1)", "attempt to divide with overflow");
const ORDERED: Check =
    Check::new(Level::Always, "!($1 <= $2)", "clamp's minimum is above its maximum, or one is NaN");
const POSITIVE: Check =
    Check::new(Level::Always, "$0 <= 0", "the logarithm of an integer needs it positive");
const NOT_NEGATIVE: Check =
    Check::new(Level::Always, "is_negative($0)", "the root of an integer needs it not negative");

macro_rules! rows {
    ($($owner:ident { $($names:literal => $template:literal $([$($check:expr),*])?,)* })*) => {
        &[$($(TableRow { owner: Owner::$owner, names: $names, template: $template, checks: &[$($($check),*)?] },)*)*]
    };
}

const TABLE: &[TableRow] = rows! {
    Fast {
        "sin cos tan exp log2 log10" => "__$Ff($0)",
        "ln" => "__logf($0)",
        "powf" => "$0 > 0 ? __powf($A) : pow($A)",
    }
    Half {
        "to_bits" => "$0.bits",
        "is_normal" => "is_normal($0)",
    }
    Float {
        "sqrt cbrt exp exp2 log2 log10 asin acos atan sinh cosh tanh" => "$F($0)",
        "sin cos tan" => "$F_of($0)",
        "asinh acosh atanh floor ceil trunc round atan2 hypot copysign" => "$F($A)",
        "powi is_normal div_euclid rem_euclid" => "$F($A)",
        "abs min max" => "f$F($A)",
        "ln" => "log($0)",
        "log" => "log($0) / log($1)",
        "ln_1p" => "log1p($0)",
        "exp_m1" => "expm1($0)",
        "powf" => "pow($A)",
        "mul_add" => "fma($A)",
        "sin_cos" => "{sin_of($0), cos_of($0)}",
        "round_ties_even" => "rint($0)",
        "fract" => "$0 - trunc($0)",
        "recip" => "1 / $0",
        "signum" => "$0 != $0 ? $0 : copysign($T(1), $0)",
        "clamp" => "$0 < $1 ? $1 : $0 > $2 ? $2 : $0" [ORDERED],
        "to_degrees" => "$0 * $T(57.295779513082320877)",
        "to_radians" => "$0 * (pi($0) / 180)",
        "is_nan" => "$0 != $0",
        "is_infinite" => "isinf($0) != 0",
        "is_finite" => "isfinite($0) != 0",
        "is_sign_negative" => "signbit($0) != 0",
        "is_sign_positive" => "signbit($0) == 0",
        "to_bits to_le_bytes" => "reinterpret<$R>($0)",
        "total_cmp" => "{total_order($0, *$1)}",
    }
    Integer {
        "min" => "$1 < $0 ? $1 : $0",
        "max" => "$1 < $0 ? $0 : $1",
        "clamp" => "$0 < $1 ? $1 : $0 > $2 ? $2 : $0" [ORDERED],
        "abs" => "unsigned_abs($0)" [overflow("$0 == lowest<$T>")],
        "wrapping_abs unsigned_abs" => "unsigned_abs($0)",
        "abs_diff" => "$0 < $1 ? wide($1) - wide($0) : wide($0) - wide($1)",
        "signum" => "($0 > 0) - ($0 < 0)",
        "is_positive" => "$0 > 0",
        "is_negative count_ones leading_zeros trailing_zeros reverse_bits swap_bytes" => "$F($0)",
        "count_zeros" => "count_ones<$T>(~$0)",
        "leading_ones" => "leading_zeros<$T>(~$0)",
        "trailing_ones" => "trailing_zeros<$T>(~$0)",
        "rotate_left" => "rotate_left($A)",
        "rotate_right" => "rotate_left($0, 0 - $1)",
        "wrapping_add wrapping_sub wrapping_mul wrapping_pow wrapping_shl wrapping_shr" => "$F($A)",
        "saturating_add saturating_sub saturating_mul" => "$F($A)",
        "wrapping_div" => "div_overflows($A) ? $0 : $0 / $1" [BY_ZERO],
        "wrapping_rem" => "div_overflows($A) ? 0 : $0 % $1" [BY_ZERO],
        "saturating_add_signed" => "add_overflows<$T>($A) == ($1 < 0) ? wrapping_add<$T>($A) : $1 < 0 ? 0 : highest<$T>",
        "wrapping_neg" => "0 - wide($0)",
        "wrapping_add_signed" => "wrapping_add<$T>($A)",
        "checked_add" => "{!add_overflows($A), wrapping_add($A)}",
        "checked_sub" => "{!sub_overflows($A), wrapping_sub($A)}",
        "checked_mul" => "{!mul_overflows($A), wrapping_mul($A)}",
        "checked_pow" => "{!pow_overflows($A), wrapping_pow($A)}",
        "checked_add_signed" => "{add_overflows<$T>($A) == ($1 < 0), wrapping_add<$T>($A)}",
        "checked_div" => "$1 == 0 || div_overflows($A) ? $R{} : $R{1, ($T)($0 / $1)}",
        "checked_rem" => "$1 == 0 || div_overflows($A) ? $R{} : $R{1, ($T)($0 % $1)}",
        "overflowing_add" => "{wrapping_add($A), add_overflows($A)}",
        "overflowing_sub" => "{wrapping_sub($A), sub_overflows($A)}",
        "overflowing_mul" => "{wrapping_mul($A), mul_overflows($A)}",
        "pow" => "wrapping_pow($A)" [overflow("pow_overflows($A)")],
        "div_euclid rem_euclid" => "$F($A)" [BY_ZERO, QUOTIENT],
        "div_ceil" => "$0 / $1 + ($0 % $1 != 0)" [BY_ZERO],
        "next_multiple_of" => "$0 + ($1 - $0 % $1) % $1" [BY_ZERO, overflow("add_overflows<$T>($0, ($1 - $0 % $1) % $1)")],
        "is_multiple_of" => "$1 == 0 ? $0 == 0 : $0 % $1 == 0",
        "is_power_of_two" => "count_ones($0) == 1",
        "next_power_of_two" => "$0 <= 1 ? 1 : 2ull << ilog2<$T>($0 - 1)" [overflow("$0 > highest<$T> / 2 + 1")],
        "ilog2 ilog10" => "$F($0)" [POSITIVE],
        "isqrt" => "isqrt($0)" [NOT_NEGATIVE],
        "cast_signed cast_unsigned to_le_bytes" => "reinterpret<$R>($0)",
    }
    Complex {
        "norm_sqr conj inv powi powu powf powc exp ln log2 log10 sqrt" => "$F($A)",
        "sin cos tan sinh cosh tanh" => "$F($0)",
        "norm" => "magnitude($0.re, $0.im)",
        "l1_norm" => "fabs($0.re) + fabs($0.im)",
        "arg" => "atan2($0.im, $0.re)",
        "to_polar" => "{magnitude($0.re, $0.im), atan2($0.im, $0.re)}",
        "scale" => "$0 * $1",
        "unscale" => "$0 / $1",
        "is_nan" => "$0 != $0",
        "is_infinite" => "$0 == $0 && (isinf($0.re) || isinf($0.im))",
        "is_finite" => "isfinite($0.re) && isfinite($0.im)",
    }
    Option {
        "is_some is_none is_ok is_err is_some_and is_ok_and is_err_and is_none_or" => "",
        "unwrap expect unwrap_err unwrap_or unwrap_or_else unwrap_or_default" => "",
        "map map_or map_or_else map_err and and_then or or_else xor filter zip flatten" => "",
        "get_or_insert get_or_insert_with iter iter_mut" => "",
        "ok ok_or ok_or_else err take replace as_ref as_mut copied cloned into_iter" => "",
    }
    Slice {
        "len" => "$0.len",
        "is_empty" => "$0.len == 0",
        "as_slice as_mut_slice" => "$0",
        "get get_mut" => "{$1 < $0.len, &$0.data[$1]}",
        "first first_mut" => "{$0.len != 0, &$0.data[0]}",
        "last last_mut" => "{$0.len != 0, &$0.data[$0.len - 1]}",
        "split_first split_first_mut" => "{$0.len != 0, {&$0.data[0], {$0.data + 1, $0.len - 1}}}",
        "split_last split_last_mut" => "{$0.len != 0, {&$0.data[$0.len - 1], {$0.data, $0.len - 1}}}",
        "get_unchecked get_unchecked_mut" => "&$0.data[$1]",
        "split_at split_at_mut" => "{{$0.data, $1}, {$0.data + $1, $0.len - $1}}" [SPLIT],
        "swap" => "swap(&$0.data[$1], &$0.data[$2])" [INDEX, OTHER_INDEX],
        "rotate_left" => "rotate_items($A)" [SPLIT],
        "rotate_right" => "rotate_items($0, $0.len - $1)" [SPLIT],
        "fill reverse" => "$F($A)",
        "copy_from_slice" => "copy($0, as_slice($1))" [SAME_LENGTH],
        "iter iter_mut into_iter chunks chunks_mut chunks_exact chunks_exact_mut windows" => "",
        "map contains is_sorted" => "",
        "sort sort_by sort_by_key sort_unstable sort_unstable_by sort_unstable_by_key" => "",
        "select_nth_unstable select_nth_unstable_by select_nth_unstable_by_key" => "",
        "binary_search binary_search_by binary_search_by_key partition_point" => "",
    }
    Order {
        "cmp partial_cmp min max clamp" => "",
    }
    Verdict {
        "then then_some then_with reverse is_eq is_ne is_lt is_le is_gt is_ge" => "",
    }
    Iterator {
        "into_iter by_ref rev step_by skip take zip chain copied cloned enumerate" => "",
        "map filter filter_map take_while skip_while map_while scan flat_map flatten" => "",
        "inspect cycle peekable peek" => "",
        "next next_back nth len is_empty contains remainder" => "",
        "sum product fold reduce for_each count last any all position rposition find find_map" => "",
        "min max min_by max_by min_by_key max_by_key" => "",
    }
    Nd {
        "shape" => "$0.shape",
        "get get_mut" => "$0.get($1)",
        "len" => "$0.len()",
        "is_empty" => "$0.len() == 0",
        "get_unchecked get_unchecked_mut" => "$0.data + $0.offset($1)",
    }
    String {
        "len" => "$0->len()",
        "is_empty" => "$0->len() == 0",
        "as_bytes" => "{$0->at, $0->len()}",
    }
    Rng {
        "next_u32 next_u64 uniform_f32 uniform_f64 normal_f32 normal_f64" => "$0->$F()",
    }
    Conversion {
        "clone into from try_into try_from to_f32 to_f64 from_f32 from_f64" => "",
        "to_usize to_isize to_i8 to_u8 to_i16 to_u16 to_i32 to_u32 to_i64 to_u64" => "",
    }
    NewNumber {
        "from_bits from_le_bytes" => "reinterpret<$R>($0)",
    }
    NewComplex {
        "new" => "{$A}",
        "from_polar" => "{$0 * cos_of($1), $0 * sin_of($1)}",
        "cis" => "{cos_of($0), sin_of($0)}",
    }
    NewRng {
        "new" => "Rng::start($A)",
    }
    Function {
        "swap" => "swap($A)",
        "replace" => "replace($A)",
        "erf erfc" => "$F(+$0)",
        "erfcx erfinv erfcinv ndtr ndtri gamma gammaln digamma expit logit sinc" => "special::$F(+$0)",
        "j0 j1 y0 y1 i0 i1 k0 k1" => "special::$F(+$0)",
        "jn yn" => "special::$F($0, +$1)",
        "gammainc gammaincc beta betaln xlogy" => "special::$F(+$0, +$1)",
        "betainc" => "special::$F(+$0, +$1, +$2)",
    }
    Thread {
        "thread_idx" => "{threadIdx.x, threadIdx.y, threadIdx.z}",
        "block_idx" => "{blockIdx.x, blockIdx.y, blockIdx.z}",
        "block_dim" => "{blockDim.x, blockDim.y, blockDim.z}",
        "grid_dim" => "{gridDim.x, gridDim.y, gridDim.z}",
        "global_idx global_dim" => "$F<$R>()",
        "dynamic_shared" => "dynamic_shared($R{})",
        "lane_idx sync_threads sync_threads_count sync_warp thread_fence" => "$F($A)",
        "warp_ballot warp_any warp_all shuffle shuffle_up shuffle_down shuffle_xor" => "$F($A)",
        "atomic_add atomic_sub atomic_min atomic_max atomic_and atomic_or atomic_xor" => "$F($A)",
        "atomic_exchange atomic_compare_and_swap" => "$F($A)",
    }
};

impl TableRow {
    pub fn find(owner: Owner, name: &str) -> Option<&'static Self> {
        TABLE.iter().find(|row| row.owner == owner && row.is_named(name))
    }

    /// How many of the first arguments are references that the built-in writes through. The `bool`s
    /// behind those must then be repaired.
    pub fn stores(&self, name: &str) -> usize {
        match (self.owner, name) {
            (Owner::Function, "swap") => 2,
            (Owner::Function, "replace") | (Owner::Slice, "fill" | "copy_from_slice") => 1,
            _ => 0,
        }
    }

    const fn is_named(&self, name: &str) -> bool {
        let (names, name) = (self.names.as_bytes(), name.as_bytes());
        // `matched` is how many letters of the current word match `name`, or `usize::MAX` after a
        // mismatch.
        let (mut at, mut matched) = (0, 0);
        while at < names.len() {
            matched = match names[at] {
                b' ' if matched == name.len() => return true,
                b' ' => 0,
                letter if matched < name.len() && letter == name[matched] => matched + 1,
                _ => usize::MAX,
            };
            at += 1;
        }
        matched == name.len()
    }
}

const fn has_row(owner: Owner, name: &str) -> bool {
    let mut at = 0;
    while at < TABLE.len() {
        if TABLE[at].owner as u8 == owner as u8 && TABLE[at].is_named(name) {
            return true;
        }
        at += 1;
    }
    false
}

/// For each family of `kernel::rust::resolution::receivers`, whether it has a method. It is `const`, so
/// that the macros can refuse a method while the user's program is compiled.
pub const fn families_with(name: &str) -> [bool; 8] {
    use Owner::{Complex, Float, Integer, Nd, Option, Rng, Slice, String};
    let is_open = has_row(Owner::Conversion, name) || has_row(Owner::Order, name);
    let owners = [Float, Integer, Complex, Option, Slice, Nd, String, Rng];
    let mut has = [is_open; 8];
    let mut k = 0;
    while k < owners.len() {
        has[k] |= has_row(owners[k], name);
        k += 1;
    }
    has
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_macros_know_the_name_of_each_built_in_method() {
        use Owner::{Function, NewComplex, NewNumber, NewRng, Thread};
        let is_free = |row: &&TableRow| {
            [NewNumber, NewComplex, NewRng, Function, Thread].contains(&row.owner)
        };
        let rows = TABLE.iter().filter(|row| !is_free(row)).flat_map(|row| row.names.split(' '));
        let methods = BTreeSet::from_iter(
            rows.filter(|name| *name != "try_from" && !name.starts_with("from")),
        );
        assert_eq!(methods, cupric_macros::built_in_methods!().split_whitespace().collect());
    }
}
