//! The bytes of a fused kernel's argument. `codegen::arguments` says where each field goes, and this
//! file supplies the values.

use smallvec::SmallVec;

use crate::codegen::arguments::{Count, Field, Member, Space, Visitor, lay_out};
use crate::device::LaunchArguments;
use crate::dtype::{DType, Scalar};
use crate::ir::{Halo, Reciprocal, Traversal};
use crate::layout::Dims;
use crate::plan::{Border, BorderCopy, KernelStage, Resize, Schedule};

/// An argument that is filled in but for the values that change from one run of a plan to the next.
/// A launch copies the bytes and applies the relocations, as a loader does with a program.
#[derive(Default)]
pub(super) struct PreparedArgument {
    /// The struct's bytes, in units of the largest alignment that a field can have.
    units: SmallVec<[u128; 16]>,
    /// Each relocation, with the offset of its field.
    relocations: SmallVec<[(usize, Relocation); 8]>,
    /// The fields that follow a free length, with their offsets.
    resizable: SmallVec<[(usize, Resizable); 2]>,
}

#[derive(Clone, Copy)]
enum Resizable {
    /// The length itself, in a field of this many bytes.
    Length(usize),
    /// An operand's first position, in a field of this many bytes.
    Position(usize, isize),
}

/// A field whose value is known only at the launch.
enum Relocation {
    /// The field holds an offset in bytes, to which this one of [`Bindings::addresses`] is added.
    Address(usize),
    /// The field takes this one of [`Bindings::scalars`].
    Scalar(usize),
    /// The field takes [`Bindings::report`].
    Report,
}

/// The values of one run of a plan.
pub(super) struct Bindings<'a> {
    pub addresses: &'a [u64],
    pub scalars: &'a [Scalar],
    /// The word that tells the kernel where to report faults.
    pub report: u64,
    pub resize: Option<Resize>,
}

/// One of the launches of a kernel with split rows. Other kernels ignore it.
pub(super) struct SplitPass {
    pub number: usize,
    /// Which of [`Bindings::addresses`] will be the buffer of partial results.
    pub partials: usize,
}

impl PreparedArgument {
    /// `slots` lists the plan's slots whose addresses will be [`Bindings::addresses`], in order.
    pub fn new(
        schedule: &Schedule,
        stage: &KernelStage,
        slots: &[usize],
        pass: SplitPass,
        free_length: Option<usize>,
    ) -> Self {
        let mut argument = Self::default();
        let extents = Dims::new();
        let mut writer =
            Writer { argument: &mut argument, schedule, stage, slots, pass, free_length, extents };
        lay_out(&schedule.kernel, &mut writer);
        argument
    }

    /// Writes a field, which must come after all those written so far.
    #[inline]
    fn write(&mut self, offset: usize, field: &[u8]) {
        let end = offset + field.len();
        while self.units.len() * size_of::<u128>() < end {
            self.units.push(0);
        }
        bytemuck::cast_slice_mut(&mut self.units)[offset..end].copy_from_slice(field);
    }

    /// Whether the kernel needs [`Bindings::report`].
    pub fn reports(&self) -> bool {
        self.relocations.iter().any(|(_, relocation)| matches!(relocation, Relocation::Report))
    }

    /// The argument's words before any relocation.
    pub fn fixed_words(&self, resize: Option<Resize>) -> Vec<u64> {
        let mut words = bytemuck::cast_slice(&self.units).to_vec();
        resize.inspect(|&resize| self.resize(&mut words, resize));
        words
    }

    fn resize(&self, words: &mut [u64], resize: Resize) {
        for &(offset, field) in &self.resizable {
            let (size, value) = match field {
                Resizable::Length(size) => (size, resize.to as isize),
                Resizable::Position(size, position) => (size, resize.position(position)),
            };
            bytemuck::cast_slice_mut(words)[offset..][..size]
                .copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }

    /// Adds the finished argument to a launch's arguments.
    pub fn bind(&self, bindings: &Bindings, arguments: &mut LaunchArguments) {
        let words = arguments.push_units(&self.units);
        if let Some(resize) = bindings.resize {
            self.resize(words, resize);
        }
        for &(offset, ref relocation) in &self.relocations {
            let added = match *relocation {
                Relocation::Address(number) => bindings.addresses[number],
                Relocation::Report => bindings.report,
                Relocation::Scalar(number) => {
                    let field = &mut bytemuck::cast_slice_mut(words)[offset..];
                    // The usual sizes are spelled out, which saves a call of `memcpy`.
                    match bindings.scalars[number].bytes() {
                        scalar @ [_, _, _, _] => field[..4].copy_from_slice(scalar),
                        scalar if scalar.len() == 8 => field[..8].copy_from_slice(scalar),
                        scalar => field[..scalar.len()].copy_from_slice(scalar),
                    }
                    continue;
                }
            };
            let word = &mut words[offset / size_of::<u64>()];
            *word = word.wrapping_add(added);
        }
    }
}

/// Gives each field its value, from a stage and its schedule.
struct Writer<'a> {
    argument: &'a mut PreparedArgument,
    schedule: &'a Schedule,
    stage: &'a KernelStage,
    slots: &'a [usize],
    pass: SplitPass,
    free_length: Option<usize>,
    /// The extents of the index space whose fields are being written.
    extents: Dims,
}

/// A field's value, and the relocation that completes it at each launch.
type Value = (usize, Option<Relocation>);

impl Visitor for Writer<'_> {
    #[inline]
    fn member(&mut self, member: Member) {
        let Member::Space(space, rank) = member else { return };
        let all = &self.schedule.nest.extents;
        self.extents = match (self.schedule.kernel.traversal, space) {
            (Traversal::Tiles(tile), _) => tile.counts(all),
            (Traversal::Windows, Space::Whole) => {
                self.schedule.kernel.window_tiles.as_ref().expect("windows have tiles").counts(all)
            }
            (Traversal::Rows(rows), Space::Rows) if rows.interleaved => {
                Dims::from_slice(&all[all.len() - rank..])
            }
            (Traversal::Rows(rows), Space::Columns) if !rows.interleaved => {
                Dims::from_slice(&all[all.len() - rank..])
            }
            _ => Dims::from_slice(&all[..rank]),
        };
    }

    #[inline(always)] // The caller names the member and the field, so the match folds away.
    fn field(&mut self, member: Member, field: Field, offset: usize, size: usize) {
        let (value, relocation) = match (member, field) {
            (Member::Space(..), _) => (self.space_field(field, size), None),
            (Member::Count(count), _) => (self.count(count), None),
            (Member::Partials, _) => {
                (0, self.schedule.split.as_ref().map(|_| Relocation::Address(self.pass.partials)))
            }
            (Member::Report, _) => (0, Some(Relocation::Report)),
            (Member::Operand(number, ..), Field::Stride(axis)) => {
                (self.schedule.nest.strides(number)[axis] as usize, None)
            }
            (Member::Operand(number, dtype, _), _) => self.first_element(number, dtype),
            (Member::Edges(number), _) => (self.edge_field(number, field), None),
            (Member::Fill(number, _), _) => {
                return self.argument.write(offset, self.schedule.halo(number).fill.bytes());
            }
            (Member::Border(dtype, _), _) => self.border_field(field, dtype),
            (Member::Scalar(number, _), _) => {
                (0, Some(Relocation::Scalar(self.stage.scalars[number])))
            }
        };
        // A field takes the value's low bytes, which also suits a negative stride.
        self.argument.write(offset, &(value as u128).to_le_bytes()[..size]);
        if let Some(relocation) = relocation {
            self.argument.relocations.push((offset, relocation));
        }
        let Some(length) = self.free_length else { return };
        let resizable = match (member, field) {
            (Member::Space(..), _) if value == length => Resizable::Length(size),
            (Member::Operand(..), Field::Stride(_)) => return,
            (Member::Operand(..), _) if value != 0 => Resizable::Position(size, value as isize),
            _ => return,
        };
        self.argument.resizable.push((offset, resizable));
    }
}

impl Writer<'_> {
    #[inline(always)]
    fn space_field(&self, field: Field, size: usize) -> usize {
        let reciprocal = |axis: usize| Reciprocal::new(self.extents[axis], size);
        match field {
            Field::Size => self.extents.iter().product(),
            Field::Extent(axis) => self.extents[axis],
            // The outermost coordinate is what remains after the others, so nothing divides by it.
            Field::Multiplier(0) | Field::Shift(0) => 0,
            Field::Multiplier(axis) => reciprocal(axis).multiplier as usize,
            Field::Shift(axis) => reciprocal(axis).shift as usize,
            _ => unreachable!("an index space has no other fields"),
        }
    }

    fn count(&self, count: Count) -> usize {
        let Schedule { nest, split, grid, .. } = self.schedule;
        match count {
            Count::TiledRows => nest.extents[nest.rank() - 2],
            Count::TiledColumns => nest.extents[nest.rank() - 1],
            // The loops along a row were the last to be written.
            Count::BlockRows => {
                (nest.len() / self.extents.iter().product::<usize>()).div_ceil(grid.blocks()[0])
            }
            // A row that is not split is one part of any length.
            Count::SplitLen => split.as_ref().map_or(usize::MAX, |split| split.len),
            Count::Splits => split.as_ref().map_or(1, |split| split.count),
            Count::Pass => self.pass.number,
        }
    }

    /// The address of the first element that the loops visit, or a counter's first value.
    fn first_element(&self, operand: usize, dtype: DType) -> Value {
        let position = self.schedule.nest.offsets[operand];
        match self.stage.operands[operand].slot {
            Some(slot) => self.address(slot, position, dtype),
            None => (position as usize, None),
        }
    }

    /// The address of the element at `position` in a slot's buffer.
    fn address(&self, slot: usize, position: isize, dtype: DType) -> Value {
        let number = self.slots.iter().position(|&other| other == slot);
        // The product wraps only in a buffer that is too large to be allocated.
        let offset = position.wrapping_mul(dtype.size() as isize);
        (offset as usize, Some(Relocation::Address(number.expect("each slot in use is listed"))))
    }

    fn edge_field(&self, operand: usize, field: Field) -> usize {
        let Halo { axes, span, .. } = self.schedule.halo(operand);
        match field {
            Field::EdgeExtent(axis) => axes[axis].extent,
            Field::EdgeStart(axis) => axes[axis].start as usize,
            Field::EdgeBoundary(axis) => axes[axis].boundary as usize,
            Field::Span(end) => span.map_or(0, |span| span[end] as usize),
            _ => unreachable!("edges have no other fields"),
        }
    }

    fn border_field(&self, field: Field, dtype: DType) -> Value {
        let BorderCopy { border: Border { shape, start, len }, from } =
            self.stage.border.as_deref().expect("the kernel copies a border");
        let slab_len = |axis: usize| {
            let others = len[..axis].iter().chain(&shape[axis + 1..]).product::<usize>();
            others * (shape[axis] - len[axis])
        };
        match field {
            Field::From => self.address(*from, 0, dtype),
            Field::To => {
                let to = self.stage.operands.last().and_then(|output| output.slot);
                self.address(to.expect("a write has an output"), 0, dtype)
            }
            Field::FirstBlock => (self.schedule.grid.blocks()[0], None),
            Field::ArrayExtent(axis) => (shape[axis], None),
            Field::BoxStart(axis) => (start[axis], None),
            Field::BoxLen(axis) => (len[axis], None),
            Field::SlabEnd(axis) => ((0..=axis).map(slab_len).sum(), None),
            _ => unreachable!("a border has no other fields"),
        }
    }
}
