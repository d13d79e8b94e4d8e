//! Shards: independent renders of the whole picture, each with its own seed and its share of the samples.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Target;
use crate::math::hash;

/// The shard `index`, from 0, of `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const MAX_COUNT: u32 = 10_000;

    /// This shard's share of what the merged render is to reach. Errors add in quadrature; time is not shared.
    pub fn share(self, whole: Target) -> Result<Target, String> {
        let Self { index, count } = self;
        if let Some(spp) = whole.spp.filter(|&spp| spp < count) {
            return Err(format!("{spp} samples a pixel are too few for {count} shards; raise --spp"));
        }
        Ok(Target {
            spp: whole.spp.map(|spp| spp / count + u32::from(index < spp % count)),
            error: whole.error.map(|error| error * f64::from(count).sqrt()),
            seconds: whole.seconds,
        })
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        let is_sound = |shard: &Self| shard.index < shard.count && shard.count <= Self::MAX_COUNT;
        text.split_once('/').and_then(parse).filter(is_sound).ok_or_else(|| {
            format!("write a shard as I/N, with N up to {} and I from 0 to N-1, as in 0/4", Self::MAX_COUNT)
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// One stream of random numbers. A render has one; a merged render has those of all that went into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Part {
    /// As the user gave it.
    pub seed: u64,
    pub shard: Option<Shard>,
}

impl Part {
    /// The seed to render with. A shard's has 53 bits, so that any reader of JSON keeps it.
    pub fn render_seed(self) -> u64 {
        let derive = |Shard { index, count }| hash(self.seed, u64::from(count) << 32 | u64::from(index)) >> 11;
        self.shard.map_or(self.seed, derive)
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.shard {
            Some(shard) => write!(f, "shard {shard} of seed {}", self.seed),
            None => write!(f, "seed {}", self.seed),
        }
    }
}

/// Refuses parts that share their random numbers. Each comes with the name of its holder.
pub fn check_independent<Name: fmt::Display>(parts: impl IntoIterator<Item = (Part, Name)>) -> Result<(), String> {
    let mut holders = HashMap::new();
    for (part, name) in parts {
        if let Some(first) = holders.get(&part.render_seed()) {
            return Err(format!(
                "{part} is repeated, in {first} and in {name}: the same samples would count twice. Give each render \
                 its own --seed or --shard"
            ));
        }
        holders.insert(part.render_seed(), name);
    }
    Ok(())
}

/// A sentence for each set of shards that these parts leave incomplete.
pub fn missing_shards(parts: &[Part]) -> Vec<String> {
    let mut sets = BTreeMap::<_, BTreeSet<_>>::new();
    for (seed, shard) in parts.iter().filter_map(|part| Some((part.seed, part.shard?))) {
        sets.entry((seed, shard.count)).or_default().insert(shard.index);
    }
    let describe = |((seed, count), present): ((u64, u32), BTreeSet<u32>)| {
        let missing = (0..count.min(Shard::MAX_COUNT)).filter(|index| !present.contains(index));
        let missing: Vec<_> = missing.map(|index| Shard { index, count }.to_string()).collect();
        (!missing.is_empty()).then(|| format!("missing shards of seed {seed}: {}", missing.join(", ")))
    };
    sets.into_iter().filter_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(seed: u64, shard: &str) -> Part {
        Part { seed, shard: shard.parse().ok() }
    }

    proptest::proptest! {
        #[test]
        fn shares_add_up_to_the_whole(count in 1..300u32, extra in 0..5000u32) {
            let whole = Target { spp: Some(count + extra), error: Some(0.01), seconds: None };
            let shares: Vec<_> = (0..count).map(|index| Shard { index, count }.share(whole).unwrap()).collect();
            assert_eq!(shares.iter().map(|share| share.spp).sum::<Option<u32>>(), whole.spp);
            let variance: f64 = shares.iter().map(|share| (share.error.unwrap() / f64::from(count)).powi(2)).sum();
            assert!((variance.sqrt() - 0.01).abs() < 1e-12);
        }
    }

    #[test]
    fn a_shard_lies_within_its_count() {
        assert_eq!("3/4".parse(), Ok(Shard { index: 3, count: 4 }));
        for bad in ["4/4", "0/0", "-1/4", "1", "1/2/3", "0/10001"] {
            assert!(bad.parse::<Shard>().is_err(), "{bad}");
        }
    }

    #[test]
    fn repeats_and_gaps_are_named() {
        let parts = [part(0, "0/3"), part(0, "2/3"), part(0, ""), part(1, "0/1"), part(0, "0/1")];
        assert_eq!(check_independent(parts.map(|part| (part, ""))), Ok(()));
        assert_eq!(missing_shards(&parts), ["missing shards of seed 0: 1/3"]);
        let by_its_own_seed = part(parts[1].render_seed(), "");
        assert!(check_independent([(parts[1], "a"), (by_its_own_seed, "b")]).unwrap_err().contains("in a and in b"));
    }
}
