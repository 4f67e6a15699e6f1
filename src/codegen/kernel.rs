//! The source of a fused kernel.
//!
//! It defines `struct Kernel`, whose data members are the kernel's arguments and whose functions
//! compute the tape. The entry point takes that struct, and hands it to the template for the kernel's
//! traversal, in `kernels/cupric/loops/`. The template owns the loops, the loads and the stores.

use std::collections::BTreeSet;

use super::elements::Elements;
use super::tape::Callees;
use super::{Source, arguments, emit, join, ramps, rows, windows};
use crate::dtype::{DType, Kind};
use crate::ir::{
    Access, Chunk, Function, FusedKernel, OffsetInput, Opcode, PairTile, RowCrossing, RowTraversal,
    Tape, Traversal, WindowBody,
};

/// The most operations that a kernel's name lists.
const MAX_NAMED_OPERATIONS: usize = 4;
/// Helpers up to this cost are index arithmetic, which a kernel's name leaves out.
const MAX_UNNAMED_HELPER_COST: u32 = 2;

/// A name that says, in a profiler, what the kernel does, such as `cupric_multiply_add_float32`.
pub(crate) fn kernel_name(tape: &Tape) -> String {
    let mut names = Vec::new();
    for instruction in &tape.instructions {
        let name = match &instruction.opcode {
            Opcode::Op(op) => op.name(),
            Opcode::Call(function, _) => function.name(),
            Opcode::Window(function) => function.name(),
            Opcode::Select => "where",
            Opcode::Helper(helper) if helper.cost > MAX_UNNAMED_HELPER_COST => {
                helper.name.trim_start_matches("special::")
            }
            Opcode::Reduce(reducer) | Opcode::Fold(reducer) => reducer.name(),
            Opcode::Scan(_) => "scan",
            _ => continue,
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.is_empty() {
        let reads = tape.instructions.iter().any(|instruction| instruction.opcode == Opcode::Load);
        names.push(if reads { "copy" } else { "fill" });
    }
    names.truncate(MAX_NAMED_OPERATIONS);
    // An effect's first argument is the array that it writes.
    let written = |effect| tape.instructions[usize::from(effect)].arguments[0];
    let result = tape.effect.map_or_else(|| tape.results[0], written);
    format!("cupric_{}_{}", names.join("_"), tape.dtype(result).name())
}

pub(crate) fn kernel_source(kernel: &FusedKernel) -> Source {
    let tape = &kernel.tape;
    let name = kernel_name(tape);
    // A body in C may read through `__ldg` or a `__restrict__` pointer. The compiler takes such
    // memory to be constant, and may move the load ahead of the wait for the kernel that writes it.
    let uses_dependent_launch =
        !tape.functions().any(|function| matches!(function, Function::C(_)))
            && !tape.windows().any(|(_, function)| matches!(function.body, WindowBody::C { .. }));
    let mut source =
        Source { kernels: vec![name.clone()], uses_dependent_launch, ..Source::default() };
    let computed: Vec<_> = widths(kernel).map(|width| Elements::first(width, kernel)).collect();
    include_headers(&mut source, kernel, &computed);

    let callees = Callees::of(kernel);
    callees.define_functions(&mut source);
    windows::define_functions(&mut source, tape);
    emit!(source, "namespace cupric {{");
    callees.define_ops(&mut source);

    emit!(source, "\nstruct Kernel {{");
    define_constants(&mut source, kernel);
    let layout_assertions = arguments::declare(&mut source, kernel);
    define_values(&mut source, kernel);
    if let Traversal::Rows(traversal) = kernel.traversal {
        rows::define_passes(&mut source, &callees, kernel, traversal);
    }
    if let Some(tiles) = &kernel.window_tiles {
        windows::define_members(&mut source, &callees, kernel, tiles);
    }
    computed.iter().for_each(|elements| define_compute(&mut source, &callees, kernel, elements));
    if let Traversal::Chunks(Chunk { in_pieces: true, .. }) = kernel.traversal {
        ramps::define_compute(&mut source, &callees, kernel);
    }
    emit!(source, "}};\n\n{}\n}}\n", layout_assertions.join("\n"));

    define_entry_point(&mut source, kernel, &name);
    source
}

/// The widths of the vectors that a kernel writes, each of which needs its own `compute`.
fn widths(kernel: &FusedKernel) -> impl Iterator<Item = usize> {
    let (width, has_leftovers) = match kernel.traversal {
        Traversal::Vectors { width, row_crossing, .. } => {
            (width, row_crossing != RowCrossing::Never)
        }
        Traversal::Rows(rows) if rows.interleaved || !rows.per_row => {
            (rows.width, rows.has_tail && rows.width > 1)
        }
        _ => (1, false),
    };
    std::iter::once(width.into()).chain(has_leftovers.then_some(1))
}

/// Includes only what the kernel uses, since every header adds to the time to compile it.
fn include_headers(source: &mut Source, kernel: &FusedKernel, computed: &[Elements]) {
    let tape = &kernel.tape;
    let staged =
        || kernel.window_tiles.iter().flat_map(|tiles| &tiles.halos).map(|(dtype, _)| *dtype);
    let uses = |test: fn(DType) -> bool| {
        tape.instructions.iter().map(|step| step.dtype).chain(staged()).any(test)
    };
    if uses(DType::is_half) {
        emit!(source, "#include <cupric/half.cuh>");
    }
    if uses(|dtype| dtype.kind() == Kind::Complex) {
        emit!(source, "#include <cupric/complex.cuh>");
    }
    if let Traversal::Chunks(Chunk { gathers_in_vectors: true, .. }) = kernel.traversal {
        emit!(source, "#define CUPRIC_GATHERS_IN_VECTORS");
    }
    let headers: BTreeSet<_> = tape.helpers().map(|helper| helper.header).collect();
    headers.iter().for_each(|header| emit!(source, "#include <{header}>"));
    if tape.folds()
        || tape.windows().any(|(_, function)| matches!(function.body, WindowBody::Reduce(_)))
    {
        emit!(source, "#include <cupric/loops/accumulators.cuh>");
    }
    if kernel.avoids_f64 {
        emit!(source, "#include <cupric/loops/float_pairs.cuh>");
    }
    if kernel.border_rank.is_some() {
        emit!(source, "#include <cupric/loops/border.cuh>");
    }
    let shares_a_divisor =
        |elements: &Elements| tape.instructions.iter().any(|step| elements.shares_divisor(step));
    if computed.iter().any(shares_a_divisor) {
        emit!(source, "#include <cupric/math/division.cuh>");
    }
    let template = match kernel.traversal {
        Traversal::Vectors { .. } | Traversal::Tiles(_) => "cupric/loops/elementwise.cuh",
        Traversal::Chunks(chunk) if chunk.in_pieces => "cpu/ramps.h",
        Traversal::Chunks(_) => "cpu/chunks.h",
        Traversal::Windows if has_serial_windows(kernel) => "cpu/windows.h",
        Traversal::Windows => "cupric/loops/windows.cuh",
        Traversal::Rows(rows) if rows.lanes.is_some() => "cpu/lanes.h",
        Traversal::Rows(rows) if rows.pair_tile.is_some() => "cupric/loops/pairs.cuh",
        Traversal::Rows(_) => "cupric/loops/rows.cuh",
    };
    emit!(source, "#include <{template}>\n");
}

fn has_serial_windows(kernel: &FusedKernel) -> bool {
    kernel.window_tiles.as_ref().is_some_and(|tiles| tiles.is_serial)
}

/// Defines the types and constants that the template and the data members depend on.
fn define_constants(source: &mut Source, kernel: &FusedKernel) {
    let index = if kernel.wide_index { "long long" } else { "int" };
    emit!(source, "  typedef {index} Index;\n  static constexpr int rank = {};", kernel.rank);
    let shifted = kernel.access.iter().filter(|&&access| access == Access::Shifted).count();
    emit!(source, "  static constexpr int shifted_inputs = {shifted};");
    if let Traversal::Rows(traversal) = kernel.traversal {
        rows::define_constants(source, kernel, traversal);
    }
    if let Some(tiles) = &kernel.window_tiles {
        windows::define_constants(source, tiles);
    }
}

/// Defines `Values`, which holds a vector of each operand, and the functions that visit them.
fn define_values(source: &mut Source, kernel: &FusedKernel) {
    let tape = &kernel.tape;
    let loaded = || {
        tape.inputs()
            .enumerate()
            .filter(|(_, input)| !matches!(input.opcode, Opcode::Address | Opcode::Halo))
    };
    let inputs = loaded().map(|(number, input)| {
        let c_type = input.dtype.c_name();
        match input.dtype.is_bulky() && kernel.access[number] != Access::Staged {
            true => format!("InPlace<{c_type}> in{number};"),
            false => format!("Vector<{c_type}, W> in{number};"),
        }
    });
    let outputs = tape.output_types().enumerate();
    let outputs =
        outputs.map(|(number, dtype)| format!("Vector<{}, W> out{number};", dtype.c_name()));
    let windows =
        tape.windows().map(|(at, _)| format!("Vector<{}, W> window{at};", tape.dtype(at).c_name()));
    let members = join(inputs.chain(windows).chain(outputs), " ");
    emit!(source, "\n  template <int W> struct Values {{ {members} }};");

    // A kernel over rows has three visitors of inputs instead, which `rows` defines.
    if !matches!(kernel.traversal, Traversal::Rows(_)) {
        define_input_visitor(source, kernel, "inputs", loaded().map(|(number, _)| number));
    }
    let calls = (0..tape.results.len()).map(|number| format!("f(out{number}, v.out{number});"));
    define_visitor(source, "outputs", calls);
}

/// Defines a function that calls `f(operand, vector)` for each of these inputs.
pub(super) fn define_input_visitor(
    source: &mut Source,
    kernel: &FusedKernel,
    name: &str,
    inputs: impl Iterator<Item = usize>,
) {
    let call = |input| match kernel.offset_inputs.iter().find(|offset| offset.input == input) {
        Some(OffsetInput { base, distance, .. }) => {
            format!("f(in{input}.offset_from(in{base}, {distance}), v.in{input});")
        }
        None => format!("f(in{input}, v.in{input});"),
    };
    define_visitor(source, name, inputs.map(call));
}

fn define_visitor(source: &mut Source, name: &str, calls: impl Iterator<Item = String>) {
    let template = "template <class V, class F> CUPRIC_INLINE";
    emit!(source, "  {template} void {name}(V& v, F f) const {{ {} }}", join(calls, " "));
}

/// Defines `compute`, which fills the outputs' vectors from the inputs' vectors.
fn define_compute(
    source: &mut Source,
    callees: &Callees,
    kernel: &FusedKernel,
    elements: &Elements,
) {
    let tape = &kernel.tape;
    let width = elements.count();
    let state = if matches!(kernel.traversal, Traversal::Rows(_)) { ", State* s" } else { "" };
    emit!(source, "  CUPRIC_INLINE void compute(Values<{width}>& v{state}) const {{");
    let needed = tape.needed_for(tape.results.iter().copied().chain(tape.effect));
    callees.compute(source, &needed, elements);
    for (output, &register) in tape.results.iter().enumerate() {
        for element in 0..width {
            let value = elements.variable(register, element);
            emit!(source, "    v.out{output}.element[{element}] = {value};");
        }
    }
    emit!(source, "  }}");
}

/// The C type of the effect's [cache](crate::ir::Helper::block_cache), and the input that it writes.
fn block_cache(tape: &Tape) -> Option<(String, usize)> {
    let (cache, target) = (tape.block_cache()?, tape.effect_target()?);
    Some((format!("cupric::{cache}<decltype(kernel.in{target}.data)>"), target))
}

/// Whether a tape would be pure without its calls of `require`, of which it has some.
fn only_requires(tape: &Tape) -> bool {
    tape.reports()
        && tape.functions().next().is_none()
        && tape.helpers().all(|helper| !helper.reports || helper.name == "require")
        && tape.inputs().all(|input| input.opcode != Opcode::Address)
}

fn define_entry_point(source: &mut Source, kernel: &FusedKernel, name: &str) {
    let block_size = kernel.block_size;
    emit!(source, "extern \"C\" __global__ void __launch_bounds__({block_size})");
    emit!(source, "{name}(const CUPRIC_GRID_CONSTANT cupric::Kernel kernel) {{");
    if source.uses_dependent_launch {
        emit!(source, "  cupric::await_earlier_work();");
    }
    if kernel.border_rank.is_some() {
        emit!(source, "  if (kernel.border.copy()) return;");
    }
    let cache = block_cache(&kernel.tape);
    if let Some((cache, _)) = &cache {
        emit!(source, "  {cache}::clear();");
    }
    match kernel.traversal {
        Traversal::Vectors { width, unroll: 1, row_crossing: RowCrossing::Never, .. } => {
            emit!(source, "  cupric::run_one_vector<{block_size}, {width}>(kernel);");
        }
        Traversal::Vectors { width, unroll, row_crossing, warp_striped } => {
            let template = if warp_striped { "run_warp_striped" } else { "run_block_striped" };
            let settings = format!("{block_size}, {width}, {unroll}, cupric::{row_crossing:?}");
            emit!(source, "  cupric::{template}<{settings}>(kernel);");
        }
        Traversal::Chunks(Chunk { len, rows, in_pieces: true, .. }) => {
            emit!(source, "  cupric::run_chunk_in_pieces<{}, {rows}>(kernel);", len.unwrap_or(0));
        }
        Traversal::Chunks(Chunk { len: Some(len), rows, .. }) if only_requires(&kernel.tape) => {
            emit!(source, "  cupric::run_checked_chunk<{len}, {rows}>(kernel);");
        }
        Traversal::Chunks(Chunk { len, rows, gathers_in_vectors, .. }) => {
            let (len, is_pure) = (len.unwrap_or(0), gathers_in_vectors || kernel.tape.is_pure());
            emit!(source, "  cupric::run_chunk<{len}, {rows}, {is_pure}>(kernel);");
        }
        Traversal::Rows(RowTraversal { lanes: Some(lanes), .. }) => {
            emit!(source, "  cupric::run_in_lanes<{lanes}>(kernel);");
        }
        Traversal::Windows => {
            let template = match has_serial_windows(kernel) {
                true => format!("run_windows_serially<{}>", kernel.tape.is_pure()),
                false => "run_windows".into(),
            };
            emit!(source, "  extern __shared__ __align__(16) char cupric_tiles[];");
            emit!(source, "  cupric::{template}(kernel, cupric_tiles);");
        }
        Traversal::Tiles(tile) => {
            let settings = format!(
                "{block_size}, {}, {}, {}, {}",
                tile.rows,
                tile.columns,
                tile.depth,
                tile.pitch()
            );
            emit!(source, "  extern __shared__ __align__(16) char cupric_tiles[];");
            emit!(source, "  cupric::run_tile<{settings}>(kernel, cupric_tiles);");
        }
        Traversal::Rows(RowTraversal { pair_tile: Some(tile), .. }) => {
            let settings =
                format!("{}, {}, {}, {}", tile.left, tile.right, PairTile::DEPTH, PairTile::SQUARE);
            emit!(source, "  extern __shared__ __align__(16) char cupric_tiles[];");
            emit!(
                source,
                "  cupric::PairTraversal<{settings}, cupric::Kernel>(kernel, cupric_tiles).run();"
            );
        }
        Traversal::Rows(_) => {
            emit!(source, "  cupric::RowTraversal<cupric::Kernel>(kernel).run();")
        }
    }
    if let Some((cache, target)) = &cache {
        emit!(source, "  {cache}::flush(kernel.in{target}.data);");
    }
    emit!(source, "}}");
}
