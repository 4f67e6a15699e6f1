//! The members that `kernels/cupric/loops/rows.cuh` needs from a kernel that reduces or scans.

use super::elements::Elements;
use super::kernel::define_input_visitor;
use super::tape::Callees;
use super::{Source, emit, join};
use crate::dtype::DType;
use crate::ir::{FusedKernel, Opcode, Reducer, Register, RowTraversal, Tape};

/// Defines the template's settings, a struct of accumulators for each pass, and `State`, which holds
/// them all.
pub(super) fn define_constants(source: &mut Source, kernel: &FusedKernel, rows: RowTraversal) {
    let tape = &kernel.tape;
    let passes = tape.passes();
    // The scans, if there are any, are the last of the tape's passes.
    let reduction_passes = passes.len() - usize::from(tape.scans());
    let numbers: [(_, usize); 8] = [
        ("row_rank", rows.row_rank.into()),
        ("block_size", kernel.block_size.into()),
        ("group_size", rows.group_size.into()),
        ("width", rows.width.into()),
        ("unroll", rows.unroll.into()),
        ("passes", reduction_passes),
        ("unchecked_vectors", rows.unchecked_vectors.into()),
        ("staged_size", rows.staged_size.into()),
    ];
    let flags = [
        ("interleaved", rows.interleaved),
        ("resident", rows.resident),
        ("split", rows.split),
        ("per_row", rows.per_row),
        ("partial_tile", rows.partial_tile),
        ("has_tail", rows.has_tail),
        ("scans", tape.scans()),
        ("is_pure", tape.is_pure()),
    ];
    let numbers = numbers.map(|(name, value)| format!("{name} = {value}"));
    emit!(source, "  static constexpr int {};", numbers.join(", "));
    let flags = flags.map(|(name, value)| format!("{name} = {value}"));
    emit!(source, "  static constexpr bool {};\n", flags.join(", "));

    let (is_ascending, avoids_f64) = (rows.ascending_indices, kernel.avoids_f64);
    let form = Form { is_wide: false, is_ascending, avoids_f64 };
    for (pass, registers) in passes.iter().enumerate() {
        // A running sum is always wide.
        let is_wide = rows.wide_sums || pass == reduction_passes;
        let member = |&register: &Register| {
            let c_type = accumulator(tape, register, Form { is_wide, ..form });
            format!("{c_type} a{register};")
        };
        emit!(source, "  struct Pass{pass} {{ {} }};", join(registers.iter().map(member), " "));
    }
    let members = (0..passes.len()).map(|pass| format!("Pass{pass} pass{pass};"));
    emit!(source, "  struct State {{ {} }};", join(members, " "));
    let state_bytes = tape.state_bytes();
    emit!(
        source,
        "  static_assert(sizeof(State) <= {state_bytes}, \"Reducer::bytes is too small\");\n"
    );
}

/// Which of a reducer's accumulators a kernel needs.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// As [`RowTraversal::wide_sums`].
    pub is_wide: bool,
    /// As [`RowTraversal::ascending_indices`].
    pub is_ascending: bool,
    /// As [`FusedKernel::avoids_f64`].
    pub avoids_f64: bool,
}

/// The type in `accumulators.cuh` or `float_pairs.cuh` that keeps the state of a reduction, scan or fold.
pub(super) fn accumulator(tape: &Tape, register: Register, form: Form) -> String {
    let instruction = &tape.instructions[usize::from(register)];
    let reducer = instruction.opcode.reducer().expect("only reducers accumulate");
    accumulator_of(reducer, tape.dtype(instruction.arguments[0]), instruction.dtype, form)
}

/// The same, for a reducer whose terms have type `dtype`.
pub(super) fn accumulator_of(reducer: &Reducer, dtype: DType, result: DType, form: Form) -> String {
    use Reducer::*;
    let Form { is_wide: wide, is_ascending: ascending, avoids_f64 } = form;
    let (element, result) = (dtype.c_name(), result.c_name());
    let uses_pairs = avoids_f64 && dtype.real() == DType::Float32;
    match reducer {
        Sum if uses_pairs && wide => format!("PairSum<{element}>"),
        Deviation if uses_pairs => "PairDeviation".into(),
        ExpSum if uses_pairs => "PairExpSum".into(),
        Sum => format!("Sum<{element}, {wide}>"),
        Product => format!("Product<{element}>"),
        Min => format!("Extreme<{element}, false, false>"),
        Max => format!("Extreme<{element}, true, false>"),
        NanMin => format!("Extreme<{element}, false, true>"),
        NanMax => format!("Extreme<{element}, true, true>"),
        ArgMin => format!("FirstExtreme<{element}, {result}, false, {ascending}>"),
        ArgMax => format!("FirstExtreme<{element}, {result}, true, {ascending}>"),
        Deviation => format!("Deviation<{element}>"),
        ExpSum => format!("ExpSum<{element}>"),
        User { .. } => format!("Combined<{element}>"),
    }
}

/// Defines `part`, `merge` and `add` for each pass, and then the visitors of the inputs.
pub(super) fn define_passes(
    source: &mut Source,
    callees: &Callees,
    kernel: &FusedKernel,
    rows: RowTraversal,
) {
    let tape = &kernel.tape;
    let arguments =
        |register: Register| tape.instructions[usize::from(register)].arguments.iter().copied();
    let mut feeds_a_pass = vec![false; tape.instructions.len()];
    for (pass, registers) in tape.passes().iter().enumerate() {
        let state = format!("Pass{pass}");
        let signature = format!("{state}& part(State& s, Pass<{pass}>)");
        emit!(source, "\n  static CUPRIC_INLINE {signature} {{ return s.pass{pass}; }}");

        emit!(source, "  CUPRIC_INLINE void merge({state}& s, const {state}& other) const {{");
        for &register in registers {
            let combiner = callees.combiner(register);
            emit!(source, "    s.a{register}.merge(other.a{register}{combiner});");
        }
        emit!(source, "  }}");

        let parameters = format!("Pass<{pass}>, V& v, int element, State& s, bool in_bounds");
        emit!(source, "  template <class V>\n  CUPRIC_INLINE void add({parameters}) const {{");
        let needed = tape.needed_for(registers.iter().flat_map(|&register| arguments(register)));
        callees.compute(source, &needed, &Elements::Named);
        for &register in registers {
            let terms = arguments(register).map(|argument| Elements::Named.variable(argument, 0));
            let list = join(terms, ", ") + &callees.combiner(register);
            emit!(source, "    if (in_bounds) s.pass{pass}.a{register}.add({list});");
        }
        emit!(source, "  }}");
        feeds_a_pass.iter_mut().zip(needed).for_each(|(feeds, needed)| *feeds |= needed);
    }
    if rows.lanes.is_some() {
        define_accumulator_visitor(source, tape);
    }
    define_input_visitors(source, kernel, rows, feeds_a_pass);
}

/// Defines `accumulators`, with which `kernels/cpu/lanes.h` takes a state apart.
fn define_accumulator_visitor(source: &mut Source, tape: &Tape) {
    emit!(source, "  template <class F> static CUPRIC_INLINE void accumulators(State& s, F f) {{");
    for (pass, registers) in tape.passes().iter().enumerate() {
        for register in registers {
            emit!(source, "    f({pass}, s.pass{pass}.a{register});");
        }
    }
    emit!(source, "  }}");
}

/// Sorts the inputs by when they are loaded. An input that is constant along a row is loaded once for
/// the row. A broadcast input that no pass needs is loaded late, just before each vector is written:
/// it is in the caches, and until then takes no registers. The rest are loaded early, with each tile.
fn define_input_visitors(
    source: &mut Source,
    kernel: &FusedKernel,
    rows: RowTraversal,
    feeds_a_pass: Vec<bool>,
) {
    let instructions = kernel.tape.instructions.iter().zip(feeds_a_pass);
    let inputs = instructions.filter(|(instruction, _)| instruction.opcode.takes_input());
    let loaded = inputs.enumerate().filter(|(_, (input, _))| input.opcode != Opcode::Address);
    let has_bit = |bits: u128, input: usize| bits.unbounded_shr(input as u32) & 1 != 0;
    let visitor_of = |input: usize, feeds_a_pass: bool| match has_bit(rows.row_invariant, input) {
        true => "invariant_inputs",
        false if has_bit(rows.broadcast, input) && !feeds_a_pass => "late_inputs",
        false => "early_inputs",
    };
    if let Some(tile) = rows.pair_tile {
        for (name, is_right) in [("left_inputs", false), ("right_inputs", true)] {
            let is_own = |&(input, (_, feeds)): &(usize, (_, bool))| {
                feeds && has_bit(tile.right_inputs, input) == is_right
            };
            let own = loaded.clone().filter(is_own);
            define_input_visitor(source, kernel, name, own.map(|(input, _)| input));
        }
    }
    for name in ["invariant_inputs", "early_inputs", "late_inputs"] {
        let own = loaded.clone().filter(|&(input, (_, feeds))| visitor_of(input, feeds) == name);
        define_input_visitor(source, kernel, name, own.map(|(input, _)| input));
    }
}
