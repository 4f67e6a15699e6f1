//! The one description of a fused kernel's argument, which is a single struct.
//!
//! [`lay_out`] lists the struct's members and gives each field an offset and a size. [`declare`]
//! writes the C++ from that list, and `exec::arguments` writes the bytes from it. The generated
//! source asserts every offset and size, so a kernel does not compile if the C++ compiler would lay
//! out the struct, or one of the templates in it, in another way.

use super::{Source, emit};
use crate::dtype::DType;
use crate::ir::{FusedKernel, Opcode, Traversal};

/// The size and alignment of an address on the device.
const ADDRESS_BYTES: usize = 8;

/// A member of the struct. It consists of one or more [`Field`]s.
#[derive(Clone, Copy)]
pub(crate) enum Member {
    /// An `IndexSpace` of this many loops.
    Space(Space, usize),
    /// A count that is as wide as the kernel's indices.
    Count(Count),
    /// The address at which the blocks of a split row leave their accumulators.
    Partials,
    /// Where the kernel reports faults.
    Report,
    /// The `Operand` with this number, counting inputs and then outputs.
    Operand(usize, DType, OperandKind),
    /// The `Edges` of the input with this number, which is read by windows.
    Edges(usize),
    /// The value beyond that input's constant boundaries.
    Fill(usize, DType),
    /// The `Border` of an array of this type and rank.
    Border(DType, usize),
    /// The tape's scalar with this number.
    Scalar(usize, DType),
}

/// The loops that an `IndexSpace` holds.
#[derive(Clone, Copy)]
pub(crate) enum Space {
    /// All the loops of an elementwise kernel. In a tiled kernel, the last two count tiles, and in one
    /// that reads windows they all do.
    Whole,
    /// The loops over the elements of a kernel that reads windows.
    Elements,
    /// The loops from row to row.
    Rows,
    /// The loops along a row.
    Columns,
}

#[derive(Clone, Copy)]
pub(crate) enum Count {
    /// The extents, in elements, of the two loops that are cut into tiles.
    TiledRows,
    TiledColumns,
    /// The number of rows that one block of the CPU device takes.
    BlockRows,
    /// The number of a split row's elements that one block takes.
    SplitLen,
    /// The number of blocks that share a row.
    Splits,
    /// The pass that this launch of a split kernel makes.
    Pass,
}

#[derive(Clone, Copy)]
pub(crate) enum OperandKind {
    Input,
    /// An input with no memory, whose elements are their own positions.
    Counter,
    /// The output with this number.
    Output(usize),
}

/// One number or address within a [`Member`]. A variant's `usize` is the number of a loop or axis.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    /// The whole of a member that has no parts.
    Whole,
    /// An `IndexSpace` has the product of its extents, and each loop's extent and its
    /// [`Reciprocal`](crate::ir::Reciprocal).
    Size,
    Extent(usize),
    Multiplier(usize),
    Shift(usize),
    /// An `Operand` has the address of the first element visited, and may have strides.
    Data,
    Stride(usize),
    /// For each loop, `Edges` has the array's extent, the start of the first window, and the boundary.
    EdgeExtent(usize),
    EdgeStart(usize),
    EdgeBoundary(usize),
    /// It ends with the two ends of its halo's span.
    Span(usize),
    /// A `Border` has the addresses of the old and the new array, and the first block that copies.
    From,
    To,
    FirstBlock,
    /// For each axis, a `Border` has the array's extent, the start and length of the box, and the
    /// number of elements in the slabs up to that axis.
    ArrayExtent(usize),
    BoxStart(usize),
    BoxLen(usize),
    SlabEnd(usize),
}

/// Receives the struct's contents, in order.
pub(crate) trait Visitor {
    /// Announces the member that the next fields belong to.
    fn member(&mut self, member: Member);

    /// `offset` counts bytes from the start of the whole struct.
    fn field(&mut self, member: Member, field: Field, offset: usize, size: usize);
}

/// Shows `visitor` every member and field of the kernel's argument, and returns the argument's size.
pub(crate) fn lay_out(kernel: &FusedKernel, visitor: &mut impl Visitor) -> usize {
    let mut cursor = Cursor { kernel, visitor, end: 0, alignment: 1 };
    let tape = &kernel.tape;
    let rank = usize::from(kernel.rank);
    match kernel.traversal {
        Traversal::Vectors { .. } | Traversal::Chunks(_) => {
            cursor.member(Member::Space(Space::Whole, rank));
        }
        Traversal::Tiles(_) => {
            cursor.member(Member::Space(Space::Whole, rank));
            cursor.member(Member::Count(Count::TiledRows));
            cursor.member(Member::Count(Count::TiledColumns));
        }
        Traversal::Windows => {
            cursor.member(Member::Space(Space::Whole, rank));
            cursor.member(Member::Space(Space::Elements, rank));
        }
        Traversal::Rows(rows) => {
            let row_rank = usize::from(rows.row_rank);
            cursor.member(Member::Space(Space::Rows, row_rank));
            cursor.member(Member::Space(Space::Columns, rank - row_rank));
            if rows.lanes.is_some() {
                cursor.member(Member::Count(Count::BlockRows));
            }
            if rows.split || rows.lanes.is_some() {
                for count in [Count::SplitLen, Count::Splits, Count::Pass] {
                    cursor.member(Member::Count(count));
                }
                cursor.member(Member::Partials);
            }
        }
    }
    if tape.reports() {
        cursor.member(Member::Report);
    }

    let inputs = tape.inputs().map(|input| match input.opcode {
        Opcode::Iota => (input.dtype, OperandKind::Counter),
        _ => (input.dtype, OperandKind::Input),
    });
    let outputs =
        tape.output_types().enumerate().map(|(number, dtype)| (dtype, OperandKind::Output(number)));
    for (number, (dtype, kind)) in inputs.chain(outputs).enumerate() {
        cursor.member(Member::Operand(number, dtype, kind));
    }
    if let Some(tiles) = &kernel.window_tiles {
        for (input, &(dtype, _)) in tape.halos().zip(&tiles.halos) {
            cursor.member(Member::Edges(input));
            cursor.member(Member::Fill(input, dtype));
        }
    }
    if let Some(rank) = kernel.border_rank {
        let dtype = tape.output_types().last().expect("a write has an output");
        cursor.member(Member::Border(dtype, rank.into()));
    }
    let scalars = tape.instructions.iter().filter(|step| step.opcode == Opcode::Scalar);
    for (number, scalar) in scalars.enumerate() {
        cursor.member(Member::Scalar(number, scalar.dtype));
    }
    cursor.end.next_multiple_of(cursor.alignment)
}

/// Places fields one after another by C's rules. Every field here is aligned to its own size.
struct Cursor<'a, V> {
    kernel: &'a FusedKernel,
    visitor: &'a mut V,
    /// The offset at which the last field or member ended.
    end: usize,
    /// The largest alignment of any field so far.
    alignment: usize,
}

impl<V: Visitor> Cursor<'_, V> {
    /// Lists the member's fields. Its first field is always its most aligned one, so that field's
    /// offset is the member's.
    #[inline(always)] // Each caller names a variant, so the matches here and in visitors fold away.
    fn member(&mut self, member: Member) {
        let index_bytes = if self.kernel.wide_index { 8 } else { 4 };
        self.visitor.member(member);
        match member {
            Member::Space(_, rank) => {
                self.field(member, Field::Size, index_bytes);
                for axis in 0..rank {
                    self.field(member, Field::Extent(axis), index_bytes);
                    self.field(member, Field::Multiplier(axis), index_bytes);
                    self.field(member, Field::Shift(axis), index_bytes);
                }
            }
            Member::Count(_) => self.field(member, Field::Whole, index_bytes),
            Member::Partials | Member::Report => self.field(member, Field::Whole, ADDRESS_BYTES),
            Member::Operand(number, ..) => {
                self.field(member, Field::Data, ADDRESS_BYTES);
                if self.kernel.access[number].has_strides() {
                    for axis in 0..self.kernel.rank.into() {
                        self.field(member, Field::Stride(axis), index_bytes);
                    }
                }
                // A struct is padded to a multiple of its alignment.
                self.end = self.end.next_multiple_of(ADDRESS_BYTES);
            }
            Member::Edges(_) => {
                for axis in 0..self.kernel.rank.into() {
                    for field in [Field::EdgeExtent, Field::EdgeStart, Field::EdgeBoundary] {
                        self.field(member, field(axis), index_bytes);
                    }
                }
                (0..2).for_each(|end| self.field(member, Field::Span(end), index_bytes));
            }
            Member::Border(_, rank) => {
                self.field(member, Field::From, ADDRESS_BYTES);
                self.field(member, Field::To, ADDRESS_BYTES);
                self.field(member, Field::FirstBlock, size_of::<u64>());
                for axis in 0..rank {
                    for field in
                        [Field::ArrayExtent, Field::BoxStart, Field::BoxLen, Field::SlabEnd]
                    {
                        self.field(member, field(axis), size_of::<u32>());
                    }
                }
            }
            Member::Scalar(_, dtype) | Member::Fill(_, dtype) => {
                self.field(member, Field::Whole, dtype.size())
            }
        }
    }

    #[inline(always)]
    fn field(&mut self, member: Member, field: Field, size: usize) {
        let offset = self.end.next_multiple_of(size);
        self.end = offset + size;
        self.alignment = self.alignment.max(size);
        self.visitor.field(member, field, offset, size);
    }
}

/// Declares the members within `struct Kernel`. Returns the assertions of their layout, which must
/// come after the end of the struct.
pub(super) fn declare(source: &mut Source, kernel: &FusedKernel) -> Vec<String> {
    let mut declarations = Declarations { source, kernel, assertions: Vec::new() };
    let size = lay_out(kernel, &mut declarations);
    let mut assertions = declarations.assertions;
    assertions.push(format!("CUPRIC_ASSERT_SIZE(Kernel, {size})"));
    assertions
}

struct Declarations<'a> {
    source: &'a mut Source,
    kernel: &'a FusedKernel,
    /// A line for each member so far.
    assertions: Vec<String>,
}

impl Visitor for Declarations<'_> {
    fn member(&mut self, member: Member) {
        emit!(self.source, "  {} {};", member.c_type(self.kernel), member.name());
        self.assertions.push(String::new());
    }

    fn field(&mut self, member: Member, field: Field, offset: usize, size: usize) {
        let path = member.name() + &field.path();
        let line = self.assertions.last_mut().expect("a field follows its member");
        let gap = if line.is_empty() { "" } else { " " };
        *line += &format!("{gap}CUPRIC_ASSERT_FIELD(Kernel, {path}, {offset}, {size})");
    }
}

impl Member {
    /// The name by which the templates and the generated functions know the member.
    fn name(self) -> String {
        match self {
            Self::Space(Space::Whole, _) => "space".into(),
            Self::Space(Space::Rows, _) | Self::Count(Count::TiledRows) => "rows".into(),
            Self::Space(Space::Columns, _) | Self::Count(Count::TiledColumns) => "columns".into(),
            Self::Count(Count::BlockRows) => "block_rows".into(),
            Self::Count(Count::SplitLen) => "split_len".into(),
            Self::Count(Count::Splits) => "split_count".into(),
            Self::Count(Count::Pass) => "current_pass".into(),
            Self::Partials => "partials".into(),
            Self::Report => "report".into(),
            Self::Operand(_, _, OperandKind::Output(number)) => format!("out{number}"),
            Self::Operand(number, ..) => format!("in{number}"),
            Self::Space(Space::Elements, _) => "elements".into(),
            Self::Edges(number) => format!("edges{number}"),
            Self::Fill(number, _) => format!("fill{number}"),
            Self::Border(..) => "border".into(),
            Self::Scalar(number, _) => format!("scalar{number}"),
        }
    }

    fn c_type(self, kernel: &FusedKernel) -> String {
        match self {
            Self::Space(_, rank) => format!("IndexSpace<Index, {rank}>"),
            Self::Count(Count::TiledRows | Count::TiledColumns) => "Index".into(),
            Self::Count(_) => "Unsigned<Index>::type".into(),
            Self::Partials => "State*".into(),
            Self::Report => "Report".into(),
            Self::Operand(number, dtype, kind) => {
                let data = match kind {
                    OperandKind::Input => format!("const {}*", dtype.c_name()),
                    OperandKind::Counter => "Counter".into(),
                    OperandKind::Output(_) => format!("{}*", dtype.c_name()),
                };
                format!("Operand<{data}, {:?}, Index, rank>", kernel.access[number])
            }
            Self::Edges(_) => "Edges<Index, rank>".into(),
            Self::Border(dtype, rank) => format!("Border<{}, {rank}>", dtype.c_name()),
            Self::Scalar(_, dtype) | Self::Fill(_, dtype) => dtype.c_name(),
        }
    }
}

impl Field {
    /// The C++ that follows the member's name to reach the field.
    fn path(self) -> String {
        match self {
            Self::Whole => String::new(),
            Self::Size => ".size".into(),
            Self::Extent(axis) => format!(".loops[{axis}].extent"),
            Self::Multiplier(axis) => format!(".loops[{axis}].multiplier"),
            Self::Shift(axis) => format!(".loops[{axis}].shift"),
            Self::Data => ".data".into(),
            Self::Stride(axis) => format!(".strides[{axis}]"),
            Self::EdgeExtent(axis) => format!(".along[{axis}].extent"),
            Self::EdgeStart(axis) => format!(".along[{axis}].start"),
            Self::EdgeBoundary(axis) => format!(".along[{axis}].boundary"),
            Self::Span(end) => format!(".span[{end}]"),
            Self::From => ".from".into(),
            Self::To => ".to".into(),
            Self::FirstBlock => ".first_block".into(),
            Self::ArrayExtent(axis) => format!(".axes[{axis}].extent"),
            Self::BoxStart(axis) => format!(".axes[{axis}].start"),
            Self::BoxLen(axis) => format!(".axes[{axis}].len"),
            Self::SlabEnd(axis) => format!(".axes[{axis}].slab_end"),
        }
    }
}
