//! One exchange: packs what other ranks want of this one's parts, and assembles the regions that it wants itself.

use super::runner::{Message, Runner};
use crate::error::Result;
use crate::graph::{self, Node, NodeRef};
use crate::layout::{Layout, Region, Tuple};
use crate::ranks::{Call, Group};
use crate::split::{Fetches, Source, cut};

/// A region of a source, as an ordinary array on this rank.
pub(super) struct Held {
    /// The id of the source's node.
    pub source: u64,
    pub region: Region,
    pub array: NodeRef,
}

#[derive(Default)]
struct Exchange {
    /// The arrays to send, each once, and for each message its receiver and its place among them.
    packed: Vec<NodeRef>,
    sends: Vec<(usize, usize)>,
    receives: Vec<Message>,
    fetched: Vec<Held>,
    /// For each message that cannot arrive in place: the number of its region, its positions there, and its array.
    to_unpack: Vec<(usize, Layout, NodeRef)>,
}

/// Takes this rank's part in an exchange, and gives the regions that it has fetched. `part_of` gives its own part of a
/// source.
pub(super) fn fetch(
    runner: &mut Runner,
    group: &Group,
    all: &[Fetches],
    part_of: impl Fn(&Source) -> NodeRef,
) -> Result<Vec<Held>> {
    let mut exchange = Exchange::default();
    for fetches in all {
        let part = part_of(fetches.source);
        exchange.add_sends(runner, group.rank(), fetches, &part)?;
        exchange.add_receives(runner, group.rank(), fetches, &part)?;
    }
    let Exchange { mut packed, sends, receives, mut fetched, to_unpack } = exchange;
    runner.evaluate(&mut packed)?;
    let sends =
        Vec::from_iter(sends.into_iter().map(|(peer, place)| (peer, packed[place].anchored())));
    drop(packed);
    let first = &all[0].source.node;
    let call =
        Call::new(format!("an exchange of {} of shape {}", first.dtype, Tuple(first.shape())), all);
    // SAFETY: the arrays that are received are new, and every rank lists its messages from the same fetches.
    unsafe { runner.exchange(group, &call, &sends, &receives)? };
    drop((sends, receives));
    for (number, positions, array) in to_unpack {
        runner.assign(&mut fetched[number].array, &positions, array)?;
    }
    Ok(fetched)
}

impl Exchange {
    fn add_sends(
        &mut self,
        runner: &mut Runner,
        rank: usize,
        fetches: &Fetches,
        part: &NodeRef,
    ) -> Result<()> {
        let Some(own) = fetches.parts.region(fetches.source.node.shape(), rank) else {
            return Ok(());
        };
        let mut previous = None;
        for (peer, regions) in fetches.regions.iter().enumerate().filter(|&(peer, _)| peer != rank)
        {
            for wanted in regions.iter().filter_map(|region| region.overlap(&own)) {
                // In an all-gather every rank wants the same.
                if previous.as_ref() != Some(&wanted) {
                    let mut piece = cut(part, &own, &wanted)?.anchored();
                    if !piece.layout.is_contiguous() {
                        runner.note_temporary(&piece);
                        piece = graph::copy(piece);
                    }
                    self.packed.push(piece);
                    previous = Some(wanted);
                }
                self.sends.push((peer, self.packed.len() - 1));
            }
        }
        Ok(())
    }

    fn add_receives(
        &mut self,
        runner: &mut Runner,
        rank: usize,
        fetches: &Fetches,
        part: &NodeRef,
    ) -> Result<()> {
        let source = &fetches.source.node;
        let part_of = |rank| fetches.parts.region(source.shape(), rank);
        for region in &fetches.regions[rank] {
            let mut array = runner.allocate(source.dtype, &region.shape())?;
            runner.note_temporary(&array);
            if let Some(own) = part_of(rank)
                && let Some(both) = own.overlap(region)
            {
                runner.assign(&mut array, &both.positions_in(region), cut(part, &own, &both)?)?;
            }
            for peer in (0..fetches.parts.ranks()).filter(|&peer| peer != rank) {
                let Some(theirs) = part_of(peer).and_then(|part| part.overlap(region)) else {
                    continue;
                };
                let positions = theirs.positions_in(region);
                if positions.is_contiguous() {
                    let buffer = array.buffer().expect("it has been allocated").clone();
                    self.receives.push((peer, Node::stored(source.dtype, positions, buffer)));
                } else {
                    let staged = runner.allocate(source.dtype, &positions.shape)?;
                    runner.note_temporary(&staged);
                    self.receives.push((peer, staged.clone()));
                    self.to_unpack.push((self.fetched.len(), positions, staged));
                }
            }
            self.fetched.push(Held { source: source.id, region: region.clone(), array });
        }
        Ok(())
    }
}
