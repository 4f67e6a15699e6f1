//! The primitive that runs a generalised ufunc, with the templates of `kernels/rust/gufunc.cuh`.

use std::fmt;
use std::sync::Arc;

use super::heuristics::{Choice, Route, choose};
use super::{Dimension, Translation};
use crate::codegen::{Source, include_rust, join};
use crate::device::Grid;
use crate::error::Result;
use crate::layout::{Dims, Layout, LoopNest};
use crate::primitive::{ArrayType, KernelArgument, PlanBuilder, PlannedArray, Primitive};

/// Each part of a block's shared memory starts at a multiple of this.
const ALIGNMENT: usize = 16;

pub(super) struct Gufunc {
    pub name: &'static str,
    pub translation: Arc<Translation>,
    pub loops: Dims,
    /// The signature's core for each input, and then for each result.
    pub cores: Vec<&'static [Dimension]>,
    pub results: Vec<ArrayType>,
    /// Whether the results are stored with their cores' axes before the loops.
    pub are_cores_first: bool,
}

impl PartialEq for Gufunc {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.translation, &other.translation)
            && (&self.loops, &self.results) == (&other.loops, &other.results)
            && self.are_cores_first == other.are_cores_first
    }
}

impl fmt::Debug for Gufunc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} over {:?}", self.name, self.loops)
    }
}

/// Moves a layout's last `loops` axes to the front.
pub(super) fn with_loops_first(layout: &Layout, loops: usize) -> Layout {
    let mut moved = layout.clone();
    moved.shape.rotate_right(loops);
    moved.strides.rotate_right(loops);
    moved
}

/// An operand, with the kernel's loops as its first axes.
struct Operand {
    array: PlannedArray,
    loops: usize,
    is_output: bool,
}

impl Operand {
    fn core(&self) -> &[usize] {
        &self.array.shape()[self.loops..]
    }

    /// Whether each call has a core of its own, which is more than one element.
    fn has_own_cores(&self) -> bool {
        let moves = self.array.strides()[..self.loops].iter().any(|&stride| stride != 0);
        moves && self.core().iter().product::<usize>() > 1
    }

    /// Whether neighbouring calls are closer in memory than any neighbours within a core.
    fn is_interleaved(&self) -> bool {
        let (loops, core) = self.array.strides().split_at(self.loops);
        let within = core.iter().zip(self.core()).filter(|(_, extent)| **extent > 1);
        within.map(|(stride, _)| stride.abs()).all(|stride| loops[self.loops - 1].abs() < stride)
    }

    /// The shared memory of one call: its core with an odd length, which spreads the calls over the banks,
    /// and where the core starts.
    fn staged_bytes(&self) -> usize {
        (self.core().iter().product::<usize>() | 1).saturating_mul(self.array.dtype.size())
            + size_of::<i64>()
    }
}

impl Gufunc {
    /// The inputs and then the results, over the fewest loops.
    fn operands(&self, inputs: &[PlannedArray], results: &[PlannedArray]) -> Result<Vec<Operand>> {
        let (rank, mut layouts) = (self.loops.len(), Vec::new());
        for (input, named) in inputs.iter().zip(&self.cores) {
            let core = &input.shape()[input.shape().len() - named.len()..];
            layouts.push(input.layout.broadcast(&[&self.loops[..], core].concat())?);
        }
        let moved = if self.are_cores_first { rank } else { 0 };
        layouts.extend(results.iter().map(|result| with_loops_first(&result.layout, moved)));
        let of_loops = |Layout { shape, strides, offset }: &Layout| Layout {
            shape: shape[..rank].into(),
            strides: strides[..rank].into(),
            offset: *offset,
        };
        let loops = Vec::from_iter(layouts.iter().map(of_loops));
        let nest = LoopNest::new(&loops[inputs.len()], loops.iter());
        let operand = |(k, (array, layout)): (usize, (&PlannedArray, &Layout))| {
            let shape = [&nest.extents[..], &layout.shape[rank..]].concat()[..].into();
            let strides = [nest.strides(k), &layout.strides[rank..]].concat()[..].into();
            let array = array.with_layout(Layout { shape, strides, offset: nest.offsets[k] });
            Operand { array, loops: nest.rank(), is_output: k >= inputs.len() }
        };
        Ok(inputs.iter().chain(results).zip(&layouts).enumerate().map(operand).collect())
    }

    /// C that gives the axes of one name one length, so that the compiler can drop checks of indices.
    fn shared_lengths(&self) -> String {
        let of_core = |(k, core): (usize, &&'static [Dimension])| {
            (0..)
                .zip(*core)
                .map(move |(axis, &named)| (named, format!("cores{k}.own.shape.at[{axis}]")))
        };
        let axes = Vec::from_iter(self.cores.iter().enumerate().flat_map(of_core));
        let statements = axes.iter().map(|(named, length)| match named {
            Dimension::Fixed(len) => format!("  {length} = {len};\n"),
            Dimension::Named(_) => {
                let (_, first) =
                    axes.iter().find(|(own, _)| own == named).expect("this one has it");
                format!("  {length} = {first};\n")
            }
        });
        statements.collect()
    }

    /// The translation, with a kernel for these operands.
    fn source(&self, operands: &[Operand], Choice { route, threads, .. }: &Choice) -> Source {
        let is_staged = |operand: &Operand| *route == Route::Staged && operand.has_own_cores();
        let (mut parameters, mut setup, mut loads, mut stores) =
            <(String, String, String, String)>::default();
        for (k, operand) in operands.iter().enumerate() {
            let (rank, core) = (operand.array.shape().len(), operand.core().len());
            parameters += &format!(", Strided<Element{k}, {rank}> array{k}");
            if !operand.is_output {
                // Loads through such a parameter need not wait for earlier stores.
                parameters += &format!(", const Element{k}* __restrict__ data{k}");
                setup += &format!("  array{k}.data = (Element{k}*)data{k};\n");
            }
            let place = if is_staged(operand) { "staged" } else { "in_place" };
            setup += &format!("  auto cores{k} = calls.{place}<{core}>(array{k});\n");
            let copy =
                |name| format!("  cores{k}.{name}<{}>(array{k});\n", operand.is_interleaved());
            match (is_staged(operand), operand.is_output) {
                (false, _) => {}
                (true, false) => loads += &copy("load"),
                (true, true) => {
                    loads += &format!("  cores{k}.zero();\n");
                    stores += &copy("store");
                }
            }
        }
        setup += &self.shared_lengths();
        let sync = if *route == Route::Staged { "  sync_threads();\n" } else { "" };
        let cores =
            join((0..operands.len()).map(|k| format!(", cores{k}.own.data, cores{k}.own")), "");
        // Without the bounds' 1, the assembler holds back loads to save registers.
        let kernel = format!(
            "@extern \"C\" __global__ void __launch_bounds__({threads}, 1)\n\
             cupric_gufunc(Report report, long long count, long long per_block{parameters}) {{\n  \
             Calls calls(count, per_block);\n{setup}{sync}{loads}{sync}  \
             if (calls.has_own()) cupric_call(report{cores});\n{sync}{stores}}}\n"
        );
        let has_stride = |own: &Operand| {
            !is_staged(own) && own.core().len() == 1 && own.array.strides()[own.loops] != 1
        };
        let mut source = self.translation.source.clone();
        if operands.iter().any(has_stride) {
            source.text.insert_str(0, "#define CUPRIC_STRIDED_SLICES\n");
        }
        // An unrolled loop has many loads in flight, which hides the latency of global memory.
        if *route != Route::Staged {
            source.text.insert_str(0, "#define CUPRIC_UNROLL_SHORT_LOOPS\n");
        }
        include_rust(&mut source, "unit", &kernel);
        source.text += "using cupric::rust::unit::cupric_gufunc;\n";
        source.kernels = vec!["cupric_gufunc".into()];
        source
    }
}

// SAFETY: each result's cores start as zeros, or are copied whole from shared memory that does. The
// translation checks each access that Rust would, and writes only through the outputs' references.
unsafe impl Primitive for Gufunc {
    fn name(&self) -> &'static str {
        self.name
    }

    fn results(&self, _: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(self.results.clone())
    }

    fn can_read(&self, _: usize, _: &PlannedArray) -> bool {
        true
    }

    fn can_write(&self, _: usize, _: &PlannedArray) -> bool {
        false
    }

    fn reports(&self) -> bool {
        self.translation.reports
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let mut operands = self.operands(inputs, results)?;
        let count = self.loops.iter().product::<usize>();
        let owned = || operands.iter().filter(|operand| operand.has_own_cores());
        let bytes =
            owned().map(|own| own.staged_bytes() + 2 * ALIGNMENT).fold(0, usize::saturating_add);
        let choice =
            choose(builder.device().profile(), count, bytes, owned().all(Operand::is_interleaved));
        let per_block = choice.calls_per_block;
        let shared = match choice.route {
            Route::Staged => {
                owned().map(|own| per_block * own.staged_bytes() + 2 * ALIGNMENT).sum()
            }
            _ => 0,
        };

        let mut copies_back = Vec::new();
        for operand in &mut operands {
            if choice.route == Route::Transposed
                && operand.has_own_cores()
                && !operand.is_interleaved()
            {
                let (loops, core) = operand.array.shape().split_at(operand.loops);
                let copy = builder.temporary(operand.array.dtype, &[core, loops].concat())?;
                let copy = copy.with_layout(with_loops_first(&copy.layout, operand.loops));
                let original = std::mem::replace(&mut operand.array, copy.clone());
                match operand.is_output {
                    true => copies_back.push((copy, original)),
                    false => builder.copy(&original, &copy)?,
                }
            }
            if operand.is_output && !(choice.route == Route::Staged && operand.has_own_cores()) {
                builder.zero(&operand.array)?;
            }
        }
        let arrays = Vec::from_iter(operands.iter().map(|operand| operand.array.strided()));
        let mut arguments: Vec<&dyn KernelArgument> = vec![&count, &per_block];
        for (operand, array) in operands.iter().zip(&arrays) {
            arguments.push(array);
            arguments.extend((!operand.is_output).then_some(&operand.array as &dyn KernelArgument));
        }
        let work = operands.iter().map(|own| own.core().iter().product()).max().unwrap_or(1);
        let grid = Grid::new(count.div_ceil(per_block), choice.threads).shared_bytes(shared);
        // SAFETY: the kernel was written for these operands, and the block has their shared memory.
        unsafe {
            let source = self.source(&operands, &choice);
            builder.launch_generated(
                source,
                self.translation.reports,
                grid.with_thread_work(work),
                &arguments,
            );
        }
        copies_back.iter().try_for_each(|(copy, result)| builder.copy(copy, result))
    }
}
