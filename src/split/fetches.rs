//! The regions of a source that ranks want and do not hold.

use std::hash::{Hash, Hasher};

use super::Source;
use crate::layout::{Parts, Region};

/// Each region gets a buffer of its own on the rank that wants it, and each owner sends what it has of that.
pub(crate) struct Fetches<'a> {
    pub source: &'a Source,
    pub parts: &'a Parts,
    /// Those of each rank.
    pub regions: Vec<Vec<Region>>,
}

impl<'a> Fetches<'a> {
    /// Those of each source that has any. A source may be listed several times.
    pub fn of(sources: impl Iterator<Item = &'a Source>) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for source in sources {
            let Some(parts) = source.placement.parts.as_ref().filter(|parts| parts.ranks() > 1)
            else {
                continue;
            };
            let regions = source.demands.iter().flat_map(|demand| demand.iter().enumerate());
            for (rank, region) in
                regions.filter_map(|(rank, region)| Some((rank, region.as_ref()?)))
            {
                if region.0[parts.axis].overlap(parts.span(rank)) == region.0[parts.axis] {
                    continue;
                }
                let place = all
                    .iter()
                    .position(|fetches| fetches.source.node.id == source.node.id)
                    .unwrap_or_else(|| {
                        all.push(Self { source, parts, regions: vec![Vec::new(); parts.ranks()] });
                        all.len() - 1
                    });
                add(&mut all[place].regions[rank], region.clone());
            }
        }
        all
    }

    /// The most bytes that any rank needs for its regions.
    pub(super) fn most_bytes(&self) -> usize {
        let elements =
            |regions: &Vec<Region>| regions.iter().map(Region::len).fold(0, usize::saturating_add);
        self.regions
            .iter()
            .map(elements)
            .max()
            .unwrap_or(0)
            .saturating_mul(self.source.node.dtype.size())
    }
}

/// Adds a region, as one with any that it overlaps or touches, if that takes no more elements than both apart.
fn add(regions: &mut Vec<Region>, mut new: Region) {
    while let Some(place) =
        regions.iter().position(|old| old.hull(&new).len() <= old.len() + new.len())
    {
        new = regions.remove(place).hull(&new);
    }
    regions.push(new);
}

/// All that decides which elements move where.
impl Hash for Fetches<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.source.placement.history, self.parts, &self.regions).hash(state);
    }
}
