//! The members that `kernels/cupric/loops/windows.cuh` needs from a kernel that reads windows.

use super::c_strings::hoist_includes;
use super::rows::{Form, accumulator_of};
use super::tape::Callees;
use super::{Source, emit, join};
use crate::ir::{FusedKernel, Opcode, Register, Tape, WindowBody, WindowTiles};

/// A sum of more floats than this is accumulated in about twice their precision.
const MAX_NARROW_TERMS: usize = 64;

fn c_box(lens: &[usize]) -> String {
    format!("Box<{}>", join(lens, ", "))
}

/// Each distinct source of the tape's window functions.
fn sources(tape: &Tape) -> Vec<&'static str> {
    let mut all = Vec::new();
    for (_, function) in tape.windows() {
        if let WindowBody::C { source, .. } = function.body
            && !all.contains(&source)
        {
            all.push(source);
        }
    }
    all
}

/// Writes each source in a namespace of its own.
pub(super) fn define_functions(source: &mut Source, tape: &Tape) {
    for (number, text) in sources(tape).into_iter().enumerate() {
        let text = hoist_includes(source, text);
        emit!(source, "namespace cupric::window{number} {{");
        source.quote(format!("window{number}.cu"), &text);
        emit!(source, "}}");
    }
}

pub(super) fn define_constants(source: &mut Source, tiles: &WindowTiles) {
    let WindowTiles { run, run_axis, is_staged, .. } = *tiles;
    let mut one_run = vec![1; tiles.runs.len()];
    one_run[run_axis] = run;
    emit!(source, "  typedef {} Threads;", c_box(&tiles.runs));
    emit!(source, "  typedef {} Tile;", c_box(&tiles.tile()));
    emit!(source, "  typedef {} Run;", c_box(&one_run));
    emit!(source, "  static constexpr int run = {run}, run_axis = {run_axis};");
    emit!(source, "  static constexpr bool is_staged = {is_staged};");
}

/// Defines `halos`, `Results`, `each_result` and `apply`.
pub(super) fn define_members(
    source: &mut Source,
    callees: &Callees,
    kernel: &FusedKernel,
    tiles: &WindowTiles,
) {
    let tape = &kernel.tape;
    let mut offset = 0;
    for ((input, (_, lens)), bytes) in tape.halos().zip(&tiles.halos).zip(tiles.staged_bytes()) {
        let halo = format!(
            "halo<{}, {offset}, {}>(in{input}, edges{input}, fill{input})",
            c_box(lens),
            tiles.has_span
        );
        emit!(source, "  CUPRIC_INLINE auto halo{input}() const {{ return {halo}; }}");
        offset += bytes;
    }
    let calls = join(tape.halos().map(|input| format!("f(halo{input}());")), " ");
    emit!(source, "  template <class F> CUPRIC_INLINE void halos(F f) const {{ {calls} }}");

    let registers = || tape.windows().map(|(register, _)| register);
    let runs = registers().map(|at| format!("{} window{at}[run];", tape.dtype(at).c_name()));
    emit!(source, "  struct Results {{ {} }};", join(runs, " "));
    let calls = join(registers().map(|at| format!("f(r.window{at}, v.window{at});")), " ");
    let template = "template <class V, class F> CUPRIC_INLINE";
    emit!(source, "  {template} void each_result(Results& r, V& v, F f) const {{ {calls} }}");

    for (register, function) in tape.windows() {
        if let Some(places) = &function.footprint {
            emit!(source, "  struct Footprint{register} {{");
            emit!(source, "    static constexpr int count = {};", places.len());
            emit!(source, "    static CUPRIC_INLINE int place(int k) {{");
            emit!(source, "      static constexpr int places[] = {{{}}};", join(places, ", "));
            emit!(source, "      return places[k];\n    }}\n  }};");
        }
    }
    emit!(
        source,
        "  template <class R> CUPRIC_INLINE void apply(const R& reader, Results& r) const {{"
    );
    for register in registers() {
        emit!(source, "    {};", call(callees, kernel, tiles, register));
    }
    emit!(source, "  }}");
}

/// The call of the window function at a register.
fn call(
    callees: &Callees,
    kernel: &FusedKernel,
    tiles: &WindowTiles,
    register: Register,
) -> String {
    let tape = &kernel.tape;
    let instruction = &tape.instructions[usize::from(register)];
    let Opcode::Window(function) = &instruction.opcode else { unreachable!("it is a window") };
    let input = tape.input_number(instruction.arguments[0]);
    let halo = tape.halos().position(|other| other == input).expect("a window reads a halo");
    let (element, lens) = &tiles.halos[halo];
    let footprint = match function.footprint {
        Some(_) => format!("Footprint{register}"),
        None => format!("WholeBox<{}>", lens.iter().product::<usize>()),
    };
    let mut arguments =
        format!("reader.template windows<{footprint}>(halo{input}()), r.window{register}");
    for &array in &instruction.arguments[1..] {
        arguments += &format!(", in{}.data", tape.input_number(array));
    }
    match &function.body {
        WindowBody::C { source, name } => {
            let number = sources(tape).iter().position(|other| other == source).unwrap_or(0);
            format!("cupric::window{number}::{name}({arguments})")
        }
        WindowBody::Rust(function) => {
            let body = format!("return {}.out0;", callees.call(function, "window, len"));
            format!(
                "call_with_copies({arguments}, [&](auto* window, int len) CUPRIC_INLINED {{ {body} }})"
            )
        }
        WindowBody::Reduce(reducer) => {
            let is_wide = lens.iter().product::<usize>() > MAX_NARROW_TERMS;
            let form = Form { is_wide, is_ascending: true, avoids_f64: kernel.avoids_f64 };
            let accumulator = accumulator_of(reducer, *element, instruction.dtype, form);
            format!("reduce_windows<{accumulator}>({arguments})")
        }
        WindowBody::Element => format!("take_element({arguments})"),
    }
}
